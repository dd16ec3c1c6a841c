"""Counting the n-grams of tokenized texts, against a fixed vocabulary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, repeat

import numpy as np

from components.encoders.word_vectors import character_ngrams

Tokens = list[str]


class TermCounter:
    """A subclass says what the terms of a text are.

    Attributes:
        columns: Each known term's column.
    """

    def __init__(self) -> None:
        self.columns: dict[str, int] = {}

    def fit(self, texts: Sequence[Tokens], min_count: int) -> np.ndarray:
        """Learn the terms that are in `min_count` texts or more. Returns in how many each is."""
        holders = Counter(chain.from_iterable(set(self.terms(tokens)) for tokens in texts))
        self.know(sorted(term for term, count in holders.items() if count >= min_count))
        return np.array([holders[term] for term in self.columns])

    def know(self, terms: Sequence[str]) -> None:
        """Take `terms` for its vocabulary."""
        self.columns = dict(zip(terms, range(len(terms)), strict=True))

    def counts(self, texts: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, the column and the count of each known term of each text, in that order."""
        columns, lengths = self.occurrences(texts)
        width = len(self.columns)
        cells = np.repeat(np.arange(len(texts)) * width, lengths) + columns
        cells, counts = np.unique(cells[columns >= 0], return_counts=True)
        return *np.divmod(cells, width), counts

    def occurrences(self, texts: Sequence[Tokens]) -> tuple[np.ndarray, Sequence[int]]:
        """The columns of all texts' terms, with -1 for an unknown one; and each text's number."""
        by_text = list(map(self.terms, texts))
        return self._columns_of(chain.from_iterable(by_text)), list(map(len, by_text))

    def terms(self, tokens: Tokens) -> list[str]:
        """With repeats."""
        raise NotImplementedError

    def _columns_of(self, terms: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.columns.get, terms, repeat(-1)), np.int32)


class WordNgrams(TermCounter):
    """Runs of up to `longest` words."""

    def __init__(self, longest: int) -> None:
        super().__init__()
        self._longest = longest

    def terms(self, tokens: Tokens) -> list[str]:
        terms = list(tokens)
        for length in range(2, min(self._longest, len(tokens)) + 1):
            terms += map(" ".join, zip(*(tokens[at:] for at in range(length)), strict=False))
        return terms


class CharacterNgrams(TermCounter):
    """Runs of 2 to `longest` letters within a word. A word that recurs is cut up only once."""

    def __init__(self, longest: int) -> None:
        super().__init__()
        lengths = range(2, longest + 1)
        self._ngrams = lru_cache(2**14)(lambda word: character_ngrams(word, lengths))
        self._packed_columns = lru_cache(2**17)(
            lambda word: self._columns_of(character_ngrams(word, lengths)).tobytes()
        )

    def occurrences(self, texts: Sequence[Tokens]) -> tuple[np.ndarray, Sequence[int]]:
        by_text = [b"".join(map(self._packed_columns, tokens)) for tokens in texts]
        return np.frombuffer(b"".join(by_text), np.int32), [len(part) // 4 for part in by_text]

    def terms(self, tokens: Tokens) -> list[str]:
        return list(chain.from_iterable(map(self._ngrams, tokens)))
