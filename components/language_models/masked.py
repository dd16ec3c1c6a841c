"""Continued pretraining of an encoder, by masked words (Devlin et al., 2019)."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from components.encoders.dropout import Rate
from components.encoders.sources import copy_sentence_modules
from components.encoders.tokenizer import Encoding
from components.encoders.transformer import Transformer
from components.language_models.masking import Masked, Masker
from components.language_models.on_transformer import MaxLength, OnTransformer
from components.language_models.scores import Scored
from components.text.normaliser import Normaliser
from components.text.splitting import sentences
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import Loss
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

SCORED_RATE = 0.15


class _Encoder(Transformer):
    auto_class = "AutoModelForMaskedLM"

    def save(self, folder: Path) -> None:
        super().save(folder)
        copy_sentence_modules(self._source, folder)


class _Given(nn.Module):
    """Stands in for an encoder's body, with states that are computed already."""

    def __init__(self, states: Tensor) -> None:
        super().__init__()
        self._states = states

    def forward(self, *_: object, **__: object) -> object:
        return BaseModelOutputWithPoolingAndCrossAttentions(last_hidden_state=self._states[None])


class MaskedLm(OnTransformer):
    """Learns to restore hidden words. Its run is an ENCODER for any other config.

    Whole words are chosen, anew in each epoch. Of their tokens 80% are masked, 10% replaced and 10%
    kept. A scored line always has the same 15% of its words chosen, all masked.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        max_length: The tokens in a stretch of a line.
        mask_rate: The share of words that are chosen.
        next_sentence: Also learn whether a line's second part is its own, by a new layer that is
            not kept.
        dropout: Replaces all of the encoder's own dropout rates.
        new_letters: Add a token for each character that the encoder lacks and the text often has.
            By default it does.
        normaliser: Respells each word first. Give the one that later configs have.
    """

    unit = "masked_subword"
    format_1_defaults: ClassVar = {"new_letters": False}

    def __init__(
        self,
        encoder: Pretrained,
        max_length: MaxLength = 128,
        mask_rate: Annotated[float, Field(gt=0, lt=1)] = 0.15,
        next_sentence: bool = False,
        dropout: Rate | None = None,
        new_letters: bool | None = None,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(_Encoder(encoder, dropout, new_letters=new_letters), max_length)
        if self.encoder.tokenizer.mask_id is None:
            raise UserError(f"{encoder} has no mask token. Name a BERT-like encoder.")
        self._masker = Masker(
            self.encoder.tokenizer, normaliser, self.max_length, mask_rate, noisy=True
        )
        self.follows = nn.Linear(self.encoder.size, 2) if next_sentence else None
        self._sentences: list[tuple[str, str]] = []
        self.encoder.require_stock_logits(
            lambda vectors: self._logits(vectors.values), lambda output: output.logits
        )

    def survey(self, text: list[str]) -> None:
        """Add the letters. Keep each sentence with its line, to draw wrong second parts from."""
        self.encoder.survey(map(self._masker.spelt, text))
        if self.follows:
            self._sentences = [(own, line) for line in text for own in sentences(line)]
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
            gold = packing.tensor([int(bool(one.is_next)) for one in batch])
            weights = packing.tensor([len(one.gold) * (one.is_next is not None) for one in batch])
            errors = nn.functional.cross_entropy(logits, gold, reduction="none")
            total = total + (errors * weights).sum()
        return Loss(total, len(losses))

    def losses(self, batch: Sequence[Masked]) -> Tensor:
        """One for each chosen token."""
        return self._losses(self._encode(batch), batch)

    def predict(self, text: list[str]) -> list[Scored]:
        """The probability of each line's masked tokens."""
        masker = self._masker._replace(rate=SCORED_RATE, noisy=False)
        return self.scored(
            list(masker.stretches(one, Random(zlib.crc32(ascii(one).encode())))) for one in text
        )

    def checksum(self) -> int:
        """The stretches and the spelling decide which tokens are chosen."""
        return super().checksum() + self.max_length + 2**32 * bool(self._masker.normaliser)

    def _encode(self, batch: Sequence[Masked]) -> Vectors:
        vectors: Vectors = self.encoder([Encoding(one.ids, one.type_ids) for one in batch])
        return vectors

    def _losses(self, vectors: Vectors, batch: Sequence[Masked]) -> Tensor:
        values, packing = vectors
        rows = np.concatenate(
            [first + one.places for first, one in zip(packing.starts, batch, strict=True)]
        )
        logits = self._logits(values.index_select(0, packing.tensor(rows)))
        gold = packing.tensor(np.concatenate([one.gold for one in batch], dtype=np.int64))
        return nn.functional.cross_entropy(logits, gold, reduction="none")

    def _logits(self, states: Tensor) -> Tensor:
        """Each family has its own head. Without the body it runs on the chosen tokens alone."""
        network = self.encoder.network
        name, body = network.base_model_prefix, network.base_model
        setattr(network, name, _Given(states))
        try:
            logits: Tensor = network().logits[0].float()
        finally:
            setattr(network, name, body)
        return logits
