"""Continued pretraining of an encoder, by masked words (Devlin et al., 2019)."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from components.encoders.dropout import Rate
from components.encoders.letters import add_letters
from components.encoders.sources import copy_pooling
from components.encoders.tokenizer import Encoding, Ints
from components.encoders.transformer import Transformer
from components.language_models.on_transformer import MaxLength, OnTransformer
from components.language_models.scores import Scored
from components.text.normaliser import Normaliser
from components.text.splitting import sentences
from components.text.tokenizers import token_starts
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import Loss
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

log = logging.getLogger(__name__)

SCORED_RATE = 0.15


class Masked(NamedTuple):
    """`gold` are the tokens that stood at `places`. `is_next` is None for a single text."""

    ids: Ints
    type_ids: Ints
    places: np.ndarray
    gold: Ints
    is_next: bool | None = None


class _Pieces(NamedTuple):
    """Tokens, and for each the number of its word."""

    ids: Ints
    words: np.ndarray

    def part(self, first: int, end: int) -> "_Pieces":
        return _Pieces(self.ids[first:end], self.words[first:end])


class _Encoder(Transformer):
    auto_class = "AutoModelForMaskedLM"

    def save(self, folder: Path) -> None:
        super().save(folder)
        copy_pooling(self._source, folder)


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
        normaliser: Respells each word first. Give the one that later configs have.
    """

    unit = "masked_subword"

    def __init__(
        self,
        encoder: Pretrained,
        max_length: MaxLength = 128,
        mask_rate: Annotated[float, Field(gt=0, lt=1)] = 0.15,
        next_sentence: bool = False,
        dropout: Rate | None = None,
        new_letters: bool = False,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(_Encoder(encoder, dropout), max_length)
        self._tokenizer, self._mask_rate = self.encoder.tokenizer, mask_rate
        if (mask := self._tokenizer.mask_id) is None:
            raise UserError(f"{encoder} has no mask token. Name a BERT-like encoder.")
        self._mask = mask
        self._layout = self._tokenizer.pair_layout
        self.follows = nn.Linear(self.encoder.size, 2) if next_sentence else None
        self._sentences: list[tuple[str, str]] = []
        self._adds_letters, self._normaliser = new_letters, normaliser

    def survey(self, text: list[str]) -> None:
        """Add the letters. Keep each sentence with its line, to draw wrong second parts from."""
        if self._adds_letters and (added := add_letters(self.encoder, map(self._spelt, text))):
            log.info("Added %d tokens, such as %s", len(added), " ".join(added[:10]))
        if self.follows:
            self._sentences = [(own, line) for line in text for own in sentences(line)]
            if len(self._sentences) <= len(text):
                raise UserError("next_sentence needs lines of several sentences. Join them.")

    def instances(self, text: str, rng: Random) -> Iterator[Masked]:
        """A line's stretches; with `next_sentence`, pairs of its sentences if it has several."""
        parts = self._halves(text) if self.follows else []
        if len(parts) < 2:
            yield from self._singles(text, rng, noisy=True)
            return
        for first, second in zip(parts[::2], [*parts[1::2], None], strict=False):
            other, its_line = rng.choice(self._sentences)
            if second is not None and (its_line == text or rng.random() < 0.5):
                yield self._pair(first, second, True, rng)
                continue
            if its_line != text and (others := self._halves(other)):
                yield self._pair(first, rng.choice(others), False, rng)
            else:
                yield self._single(first, rng, noisy=True)
            if second is not None:
                yield self._single(second, rng, noisy=True)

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
        seeded = (Random(zlib.crc32(ascii(one).encode())) for one in text)
        return self.scored(
            list(self._singles(one, rng, noisy=False))
            for one, rng in zip(text, seeded, strict=True)
        )

    def checksum(self) -> int:
        """The stretches and the spelling decide which tokens are chosen."""
        return super().checksum() + self.max_length + 2**32 * bool(self._normaliser)

    def _encode(self, batch: Sequence[Masked]) -> Vectors:
        vectors: Vectors = self.encoder([Encoding(one.ids, one.type_ids) for one in batch])
        return vectors

    def _losses(self, vectors: Vectors, batch: Sequence[Masked]) -> Tensor:
        """Each family has its own head. Without the body it runs on the chosen tokens alone."""
        values, packing = vectors
        rows = np.concatenate(
            [first + one.places for first, one in zip(packing.starts, batch, strict=True)]
        )
        network = self.encoder.network
        name, body = network.base_model_prefix, network.base_model
        setattr(network, name, _Given(values.index_select(0, packing.tensor(rows))))
        try:
            logits = network().logits[0].float()
        finally:
            setattr(network, name, body)
        gold = packing.tensor(np.concatenate([one.gold for one in batch], dtype=np.int64))
        return nn.functional.cross_entropy(logits, gold, reduction="none")

    def _spelt(self, text: str) -> str:
        return " ".join(map(self._normaliser.word, text.split())) if self._normaliser else text

    def _pieces(self, text: str) -> _Pieces:
        text = self._spelt(text)
        ids, offsets = self._tokenizer.tokenize([text])[text]
        return _Pieces(ids, np.searchsorted(token_starts(text), offsets[:, 1]))

    def _halves(self, text: str) -> list[_Pieces]:
        """The sentences, each cut to take at most half of a pair."""
        room = (self.max_length - self._layout.special_count) // 2
        return [part for own in sentences(text) for part in _even(self._pieces(own), room)]

    def _singles(self, text: str, rng: Random, noisy: bool) -> Iterator[Masked]:
        for part in _even(self._pieces(text), self.max_length - self._layout.single_count):
            yield self._single(part, rng, noisy)

    def _single(self, part: _Pieces, rng: Random, noisy: bool) -> Masked:
        rate = self._mask_rate if noisy else SCORED_RATE
        places = self._chosen(part, rng, rate) + len(self._layout.before)
        return self._hidden(self._layout.single(part.ids), places, rng, noisy)

    def _pair(self, first: _Pieces, second: _Pieces, is_next: bool, rng: Random) -> Masked:
        starts = len(self._layout.before), self._layout.second_start(first.ids)
        places = [
            self._chosen(own, rng, self._mask_rate) + at
            for own, at in zip((first, second), starts, strict=True)
        ]
        encoding = self._layout.join(first.ids, second.ids)
        return self._hidden(encoding, np.concatenate(places), rng, True)._replace(is_next=is_next)

    def _chosen(self, part: _Pieces, rng: Random, rate: float) -> np.ndarray:
        words = np.unique(part.words).tolist()
        count = max(1, int(rate * len(words) + rng.random()))
        return np.flatnonzero(np.isin(part.words, rng.sample(words, count)))

    def _hidden(self, encoding: Encoding, places: np.ndarray, rng: Random, noisy: bool) -> Masked:
        ids = encoding.ids.copy()
        for place in places:
            draw = rng.random() if noisy else 0
            if draw < 0.9:
                pieces = len(self._tokenizer.pieces)
                ids[place] = self._mask if draw < 0.8 else rng.randrange(pieces)
        return Masked(ids, encoding.type_ids, places, encoding.ids[places])


def _even(whole: _Pieces, most: int) -> list[_Pieces]:
    total = len(whole.ids)
    count = -(-total // most)
    return [
        whole.part(total * number // count, total * (number + 1) // count)
        for number in range(count)
    ]
