"""Learned vectors for a word and for its affixes."""

import itertools
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from pydantic import NonNegativeInt
from torch import Tensor, nn

from components.encoders.layers.dropout import Rate, dropout
from components.encoders.layers.inventory import Inventoried
from components.encoders.words import ContextFree, Sentence, Size
from pipeline.contracts.packing import Packing

_MOST_INNER_RUNS = 40


class WordFeatures(ContextFree, Inventoried):
    """The sum of learned vectors for the word in lower case, its beginnings, endings and shape.

    Those that training never saw are left out.

    Args:
        size: The numbers in a vector.
        prefixes: The longest beginning, in letters.
        suffixes: The longest ending.
        inner: Also each run of this many letters inside the word. 0 for none.
        dropout: The share of these features that training hides, so that it meets unknown ones.
    """

    def __init__(
        self,
        size: Size = 128,
        prefixes: NonNegativeInt = 4,
        suffixes: NonNegativeInt = 5,
        inner: NonNegativeInt = 0,
        dropout: Rate = 0.3,
    ) -> None:
        super().__init__()
        self.size, self._lengths, self._dropout = size, (prefixes, suffixes, inner), dropout

    def survey(self, sequences: Iterable[Sentence]) -> None:
        words = {word for sentence in sequences for word in sentence}
        self.set_inventory(feature for word in words for feature in self._features(word))

    def make_layers(self) -> None:
        """The table. Its last row is for every word, so that none is without a feature."""
        self.table = nn.Embedding(len(self.inventory) + 1, self.size)
        nn.init.normal_(self.table.weight, std=0.02)

    def of_words(self, words: Sequence[str]) -> Tensor:
        """[words, size]."""
        bags = [
            [len(self.numbers), *(self.numbers[f] for f in self._features(w) if f in self.numbers)]
            for w in words
        ]
        packing = Packing([len(bag) for bag in bags], self.table.weight.device)
        values = self.table(packing.tensor(np.concatenate(bags)))
        if self.training:
            values = values * dropout(values.new_ones(len(values), 1), self._dropout)
        return packing.sum(values)

    def _features(self, word: str) -> Sequence[str]:
        return _features(word, *self._lengths)


@lru_cache(2**16)
def _features(word: str, prefixes: int, suffixes: int, inner: int) -> list[str]:
    lower = word.lower()
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    starts = range(1, min(len(lower) - inner, _MOST_INNER_RUNS)) if inner else ()
    return [
        f"word {lower}",
        "shape " + "".join(kind for kind, _ in itertools.groupby(kinds)),
        *(f"prefix {lower[:n]}" for n in range(1, min(prefixes, len(lower)) + 1)),
        *(f"suffix {lower[-n:]}" for n in range(1, min(suffixes, len(lower)) + 1)),
        *(f"inner {lower[at : at + inner]}" for at in starts),
    ]
