"""Continued pretraining of an encoder, by masked words (Devlin et al., 2019)."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from components.encoders.transformer.model import Transformer
from components.encoders.transformer.network import StockHead
from components.encoders.transformer.options import DEFAULT_OPTIONS, FineTuningOptions
from components.encoders.transformer.tokenizer import Encoding
from components.language_models.masking import Masked, Masker
from components.language_models.scores import Scored
from components.language_models.transformer_lm import MaxLength, TransformerLm
from components.text.normaliser import Normaliser
from components.text.splitting import sentences
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import Loss
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

SCORED_RATE = 0.15


class MaskedLm(TransformerLm):
    """Learns to restore hidden words. Its run is an ENCODER for any other config.

    Whole words are chosen, anew in each epoch. Of their tokens 80% are masked, 10% replaced and 10%
    kept. A scored line always has the same 15% of its words chosen, all masked.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        max_length: The tokens in a stretch of a line.
        mask_rate: The share of words that are chosen.
        next_sentence: Also learn whether a line's second part is its own, by a new layer that is
            not kept.
        normaliser: Respells each word first. Give the one that later configs have.
    """

    unit = "masked_subword"

    def __init__(
        self,
        encoder: Pretrained,
        max_length: MaxLength = 128,
        mask_rate: Annotated[float, Field(gt=0, lt=1)] = 0.15,
        next_sentence: bool = False,
        normaliser: Normaliser | None = None,
        options: FineTuningOptions = DEFAULT_OPTIONS,
    ) -> None:
        super().__init__(Transformer(encoder, options, StockHead.MASKED_LM), max_length)
        if self.encoder.tokenizer.mask_id is None:
            raise UserError(f"{encoder} has no mask token. Name a BERT-like encoder.")
        self._masker = Masker(
            self.encoder.tokenizer, normaliser, self.max_length, mask_rate, noisy=True
        )
        self.follows = nn.Linear(self.encoder.size, 2) if next_sentence else None
        self._sentences: list[tuple[str, str]] = []
        self.encoder.require_stock_logits(
            lambda vectors: self.encoder.masked_lm_logits(vectors.values),
            lambda output: output.logits,
        )

    def featurizer_inputs(self, *inputs: list[str]) -> Iterable[str]:
        """The lines as the normaliser spells them."""
        return map(self._masker.spelt, inputs[0])

    def survey(self, *columns: list[Any]) -> None:
        """Also keep each sentence with its line, to draw wrong second parts from."""
        super().survey(*columns)
        text = columns[0]
        if self.follows:
            self._sentences = [(sentence, line) for line in text for sentence in sentences(line)]
            if len(self._sentences) <= len(text):
                raise UserError("next_sentence needs lines of several sentences. Join them.")

    def instances(self, text: str, rng: Random) -> Iterator[Masked]:
        """A line's stretches; with `next_sentence`, pairs of its sentences if it has several."""
        if self.follows:
            return self._masker.pairs(text, self._sentences, rng)
        return self._masker.stretches(text, rng)

    def forward(self, batch: Sequence[Masked]) -> Loss:
        """Over the chosen tokens. A pair's loss weighs as much as all its tokens do."""
        vectors = self._encode(batch)
        losses = self._losses(vectors, batch)
        total, packing = losses.sum(), vectors.packing
        if self.follows:
            logits = self.follows(packing.first(vectors.values)).float()
            gold = packing.tensor([int(bool(masked.is_next)) for masked in batch])
            weights = packing.tensor(
                [0 if masked.is_next is None else len(masked.gold) for masked in batch]
            )
            errors = nn.functional.cross_entropy(logits, gold, reduction="none")
            total = total + (errors * weights).sum()
        return Loss(total, len(losses))

    def losses(self, batch: Sequence[Masked]) -> Tensor:
        return self._losses(self._encode(batch), batch)

    def predict(self, text: list[str]) -> list[Scored]:
        """The probability of each line's masked tokens."""
        masker = self._masker._replace(rate=SCORED_RATE, noisy=False)
        return self.scored(
            list(masker.stretches(line, Random(zlib.crc32(ascii(line).encode())))) for line in text
        )

    def checksum(self) -> int:
        """The stretches and the spelling decide which tokens are chosen."""
        return super().checksum() + self.max_length + (2**32 if self._masker.normaliser else 0)

    def _encode(self, batch: Sequence[Masked]) -> Vectors:
        vectors: Vectors = self.encoder([Encoding(masked.ids, masked.type_ids) for masked in batch])
        return vectors

    def _losses(self, vectors: Vectors, batch: Sequence[Masked]) -> Tensor:
        values, packing = vectors
        rows = np.concatenate(
            [first + masked.places for first, masked in zip(packing.starts, batch, strict=True)]
        )
        logits = self.encoder.masked_lm_logits(values.index_select(0, packing.tensor(rows)))
        gold = packing.tensor(np.concatenate([masked.gold for masked in batch], dtype=np.int64))
        return nn.functional.cross_entropy(logits, gold, reduction="none")
