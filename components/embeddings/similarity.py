"""Cosines between words."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from components.embeddings.vector_file import VectorFile
from components.encoders.word_vectors import Matrix, WordVectors, unit_rows
from pipeline.contracts import Transform

_PAIRS_AT_ONCE = 4096
_WORDS_AT_ONCE = 64


class Neighbours(NamedTuple):
    """For each word, the nearest first."""

    neighbours: list[list[str]]
    similarities: list[list[float]]


class NearestWords(Transform):
    """The words with the highest cosines to a word. One that has no vector has none.

    Args:
        vectors: `{ref: STEP}` of an embedder or a `vector_file`.
        count: How many.
    """

    def __init__(self, vectors: WordVectors, count: PositiveInt = 10) -> None:
        self._vectors, self._count = vectors, count

    def __call__(self, word: list[str]) -> Neighbours:
        result = Neighbours([], [])
        for start in range(0, len(word), _WORDS_AT_ONCE):
            words = [typed.strip() for typed in word[start : start + _WORDS_AT_ONCE]]
            products = self._directions @ unit_rows(self._vectors.vectors(words)).T
            by_word = (products.toarray() if sparse.issparse(products) else products).T
            for query, cosines in zip(words, by_word, strict=True):
                rows = self._nearest(cosines, self._vectors.row(query)) if cosines.any() else []
                result.neighbours.append([self._vectors.table.words[row] for row in rows])
                result.similarities.append([round(float(cosines[row]), 4) for row in rows])
        return result

    def _nearest(self, cosines: np.ndarray, query_row: int | None) -> list[int]:
        rows = np.argpartition(-cosines, min(self._count, len(cosines) - 1))[: self._count + 1]
        ranked = sorted(rows.tolist(), key=lambda row: (-cosines[row], row))
        return [row for row in ranked if row != query_row][: self._count]

    @cached_property
    def _directions(self) -> Matrix:
        table = self._vectors.table
        return unit_rows(table.matrix[: len(table.words)])


class WordSimilarity(Transform):
    """The cosine of two words, or None unless the vocabulary has both.

    fastText's guesses for unknown words are not used, so all methods are scored on the same pairs.

    Args:
        vectors: `{ref: STEP}` of an embedder or a `vector_file`.
        also_in: Vector files or runs that must have both words too. That gives vectors with
            different vocabularies the same pairs.
    """

    def __init__(self, vectors: WordVectors, also_in: Sequence[Path] = ()) -> None:
        self._vectors, self._others = vectors, [VectorFile(path) for path in also_in]

    def __call__(self, first: list[str], second: list[str]) -> list[float | None]:
        all_vectors = [self._vectors, *self._others]
        distinct = dict.fromkeys([*first, *second])
        known = [word for word in distinct if all(v.row(word) is not None for v in all_vectors)]
        numbers = {word: number for number, word in enumerate(known)}
        directions = unit_rows(self._vectors.vectors(known))
        places = np.array([[numbers.get(word, -1) for word in side] for side in (first, second)])
        covered = np.flatnonzero((places >= 0).all(0))
        cosines = np.full(len(first), None, object)
        for start in range(0, len(covered), _PAIRS_AT_ONCE):
            rows = covered[start : start + _PAIRS_AT_ONCE]
            left, right = (directions[side] for side in places[:, rows])
            cosines[rows] = (left * right).sum(1).tolist()
        return list(cosines)
