"""A line -> stretches of it, or pairs of its sentences, with whole words hidden."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from components.encoders.transformer.tokenizer import Encoding, Ints, Tokenizer
from components.text.normaliser import Normaliser
from components.text.splitting import sentences
from components.text.tokenizers import token_starts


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

    def evenly(self, most: int) -> list["_Pieces"]:
        total = len(self.ids)
        count = math.ceil(total / most)
        cuts = (slice(total * n // count, total * (n + 1) // count) for n in range(count))
        return [_Pieces(self.ids[cut], self.words[cut]) for cut in cuts]


class Masker(NamedTuple):
    """Chooses the share `rate` of words. Unless it is `noisy`, all their tokens are masked."""

    tokenizer: Tokenizer
    normaliser: Normaliser | None
    max_length: int
    rate: float
    noisy: bool

    def spelt(self, text: str) -> str:
        """The text as the normaliser spells it, which is how the encoder reads it."""
        return " ".join(map(self.normaliser.word, text.split())) if self.normaliser else text

    def stretches(self, text: str, rng: Random) -> Iterator[Masked]:
        """The whole line, in even parts."""
        room = self.max_length - self.tokenizer.pair_layout.single_count
        return (self._single(part, rng) for part in self._pieces(text).evenly(room))

    def pairs(self, text: str, others: Sequence[tuple[str, str]], rng: Random) -> Iterator[Masked]:
        """Half of the second parts are wrong ones, from `others`: sentences with their lines."""
        parts = self._halves(text)
        if len(parts) < 2:
            yield from self.stretches(text, rng)
            return
        for first, second in zip(parts[::2], [*parts[1::2], None], strict=False):
            other, its_line = rng.choice(others)
            if second is not None and (its_line == text or rng.random() < 0.5):
                yield self._pair(first, second, True, rng)
                continue
            if its_line != text and (wrong := self._halves(other)):
                yield self._pair(first, rng.choice(wrong), False, rng)
            else:
                yield self._single(first, rng)
            if second is not None:
                yield self._single(second, rng)

    def _pieces(self, text: str) -> _Pieces:
        text = self.spelt(text)
        ids, offsets = self.tokenizer.tokenize([text])[text]
        return _Pieces(ids, np.searchsorted(token_starts(text), offsets[:, 1]))

    def _halves(self, text: str) -> list[_Pieces]:
        """The sentences, each cut to take at most half of a pair."""
        room = (self.max_length - self.tokenizer.pair_layout.special_count) // 2
        return [
            part for sentence in sentences(text) for part in self._pieces(sentence).evenly(room)
        ]

    def _single(self, part: _Pieces, rng: Random) -> Masked:
        layout = self.tokenizer.pair_layout
        places = self._chosen(part, rng) + len(layout.before)
        return self._hidden(layout.single(part.ids), places, rng)

    def _pair(self, first: _Pieces, second: _Pieces, is_next: bool, rng: Random) -> Masked:
        layout = self.tokenizer.pair_layout
        places = [
            self._chosen(first, rng) + len(layout.before),
            self._chosen(second, rng) + layout.second_start(first.ids),
        ]
        encoding = layout.join(first.ids, second.ids)
        return self._hidden(encoding, np.concatenate(places), rng)._replace(is_next=is_next)

    def _chosen(self, part: _Pieces, rng: Random) -> np.ndarray:
        words = np.unique(part.words).tolist()
        count = max(1, int(self.rate * len(words) + rng.random()))
        return np.flatnonzero(np.isin(part.words, rng.sample(words, count)))

    def _hidden(self, encoding: Encoding, places: np.ndarray, rng: Random) -> Masked:
        ids, mask = encoding.ids.copy(), self.tokenizer.mask_id
        assert mask is not None
        for place in places:
            draw = rng.random() if self.noisy else 0
            if draw < 0.9:
                ids[place] = mask if draw < 0.8 else rng.randrange(len(self.tokenizer.pieces))
        return Masked(ids, encoding.type_ids, places, encoding.ids[places])
