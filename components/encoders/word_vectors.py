"""Words with their vectors: what every embedder gives, and what taggers and classifiers take."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from components.text.normaliser import Normaliser
from pipeline.contracts import Transform

Matrix = Any
"""A NumPy array of float32, or a `scipy.sparse.csr_array`."""

WORDS_FILE = "words.json"
_DENSE_FILE, _SPARSE_FILE = "vectors.npy", "vectors.npz"


@dataclass(frozen=True)
class VectorTable:
    """`matrix` has a row for each word, and after those one for each of fastText's `ngrams`."""

    words: list[str]
    matrix: Matrix
    ngrams: list[str] = field(default_factory=list)

    def ngram_rows(self, word: str) -> list[int]:
        """The rows of the character n-grams that a word shares with the vocabulary."""
        pieces = character_ngrams(word, self._ngram_lengths)
        return [self._row_of_ngram[piece] for piece in pieces if piece in self._row_of_ngram]

    def write(self, folder: Path) -> None:
        """Write the table into `folder`, as JSON and NumPy files."""
        (folder / WORDS_FILE).write_text(json.dumps({"words": self.words, "ngrams": self.ngrams}))
        if sparse.issparse(self.matrix):
            sparse.save_npz(folder / _SPARSE_FILE, self.matrix, compressed=False)
        else:
            np.save(folder / _DENSE_FILE, self.matrix)

    @staticmethod
    def read(folder: Path) -> "VectorTable":
        """The table that `write` wrote into `folder`."""
        is_dense = (folder / _DENSE_FILE).exists()
        matrix = (
            np.load(folder / _DENSE_FILE) if is_dense else sparse.load_npz(folder / _SPARSE_FILE)
        )
        return VectorTable(matrix=matrix, **json.loads((folder / WORDS_FILE).read_bytes()))

    @cached_property
    def _row_of_ngram(self) -> dict[str, int]:
        return {ngram: row for row, ngram in enumerate(self.ngrams, len(self.words))}

    @cached_property
    def _ngram_lengths(self) -> list[int]:
        return sorted(set(map(len, self.ngrams)))


class WordVectors(Transform):
    """It holds its normaliser, so a corpus, a treebank and a word list are all spelt alike.

    Args:
        normaliser: By default one that folds look-alike letters and the case.
    """

    table: VectorTable

    def __init__(self, normaliser: Normaliser | None = None) -> None:
        self.normalise = (normaliser or Normaliser()).word

    def __call__(self, tokens: list[list[str]]) -> list[Matrix]:
        return [self.vectors(row) for row in tokens]

    def row(self, word: str) -> int | None:
        """The word's place in the vocabulary. Its exact spelling goes first."""
        spellings = (word, self.normalise(word), self.normalise(word.replace(" ", "_")))
        return next(
            (self._rows[spelling] for spelling in spellings if spelling in self._rows), None
        )

    def vectors(self, words: Sequence[str]) -> Matrix:
        """A row for each word. For an unknown one that is the mean of its n-grams, or else zero."""
        bags = [
            self.table.ngram_rows(self.normalise(word))
            if (row := self.row(word)) is None
            else [row]
            for word in words
        ]
        weights = np.array([1 / len(bag) for bag in bags for _ in bag], np.float32)
        rows = np.array([row for bag in bags for row in bag], np.int32)
        starts = np.cumsum([0, *map(len, bags)], dtype=np.int32)
        shape = len(words), self.table.matrix.shape[0]
        return sparse.csr_array((weights, rows, starts), shape) @ self.table.matrix

    def save(self, folder: Path) -> None:
        self.table.write(folder)

    def load(self, folder: Path) -> None:
        self.table = VectorTable.read(folder)

    @cached_property
    def _rows(self) -> dict[str, int]:
        rows = {word: row for row, word in enumerate(self.table.words)}
        for row, word in enumerate(self.table.words):
            rows.setdefault(self.normalise(word), row)
        return rows


def character_ngrams(word: str, lengths: Sequence[int]) -> list[str]:
    """As fastText cuts a word: within `<` and `>`."""
    marked = f"<{word}>"
    return [marked[i : i + n] for n in lengths for i in range(len(marked) - n + 1)]


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row at length 1. A zero row stays zero."""
    lengths = np.sqrt((matrix * matrix).sum(1))
    return sparse.diags_array(1 / np.where(lengths, lengths, 1), format="csr") @ matrix
