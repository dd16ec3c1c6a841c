"""A causal transformer of the GPT-2 family."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from components.encoders.transformer.families import PROVEN
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.network import StockHead
from components.encoders.transformer.options import DEFAULT_OPTIONS, FineTuningOptions
from components.encoders.transformer.tokenizer import Encoding, Ints
from components.language_models.completion import MOST_CONTEXT, Endings, LanguageModel
from components.language_models.lstm import token_nll
from components.language_models.scores import Scored
from components.language_models.transformer_lm import MaxLength, TransformerLm
from pipeline.contracts import Pretrained
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError


class Stretch(NamedTuple):
    """`gold` follows each of the last tokens of `ids`. Those before are only context."""

    ids: Ints
    gold: Ints


class CausalLm(TransformerLm, LanguageModel):
    """Predicts each subword of a line from those before it, and then a line break.

    A longer line is scored in windows that overlap by half. It can be used without training.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        max_length: The tokens in a window.
    """

    unit = "subword"

    def __init__(
        self,
        encoder: Pretrained,
        max_length: MaxLength = 512,
        options: FineTuningOptions = DEFAULT_OPTIONS,
    ) -> None:
        super().__init__(Transformer(encoder, options, StockHead.CAUSAL_LM), max_length)
        if not self.encoder.family.is_causal_lm:
            names = ", ".join(name for name, family in PROVEN.items() if family.is_causal_lm)
            raise UserError(f"{encoder} is none of {names}. Name one of those.")

    def instances(self, text: str, rng: Random) -> Iterator[Stretch]:
        """The line in windows that don't overlap."""
        return self._stretches(text, self.max_length)

    def predict(self, text: list[str]) -> list[Scored]:
        return self.scored(list(self._stretches(line, self.max_length // 2)) for line in text)

    def losses(self, batch: Sequence[Stretch]) -> Tensor:
        values, packing = self._states([stretch.ids for stretch in batch])
        ends = zip(np.cumsum(packing.lengths), batch, strict=True)
        rows = np.concatenate([np.arange(end - len(stretch.gold), end) for end, stretch in ends])
        gold = packing.tensor(np.concatenate([stretch.gold for stretch in batch], dtype=np.int64))
        output = self.encoder.output_layer
        return token_nll(output, values.index_select(0, packing.tensor(rows)), gold)

    @property
    def by_words(self) -> bool:
        return False

    @property
    def pieces(self) -> list[str]:
        return self.encoder.tokenizer.pieces

    def spelling(self, word: str) -> str:
        return word

    def opening(self, text: str) -> list[int]:
        """The tokens of a line that begins with `text`."""
        tokenizer = self.encoder.tokenizer
        return [tokenizer.start_id or 0, *tokenizer.tokenize([text])[text].ids.tolist()]

    def next_probabilities(self, text: str, endings: Endings = ((),)) -> np.ndarray:
        """[endings, tokens]."""
        before = self.opening(text)[-MOST_CONTEXT:]
        openings = [[*before, *ending] for ending in endings]
        with self.inference():
            values, packing = self._states([np.array(ids[-self.max_length :]) for ids in openings])
            last = packing.last(values)
        with torch.no_grad():
            logits = self.encoder.output_layer(last.float())
        probabilities: np.ndarray = logits.softmax(1).cpu().numpy()
        return probabilities

    def _states(self, sequences: Sequence[Ints]) -> Vectors:
        vectors: Vectors = self.encoder([Encoding(ids, np.zeros_like(ids)) for ids in sequences])
        return vectors

    def _stretches(self, text: str, advance: int) -> Iterator[Stretch]:
        ids, done = np.array(self.opening(f"{text}\n"), np.int32), 0
        while done < len(ids) - 1:
            end = min(len(ids) - 1, done + advance if done else self.max_length)
            first = done if advance == self.max_length else max(0, end - self.max_length)
            yield Stretch(ids[first:end], ids[done + 1 : end + 1])
            done = end
