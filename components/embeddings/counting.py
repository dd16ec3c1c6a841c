"""The count-based methods: PPMI and its SVD (Levy, Goldberg and Dagan, 2015)."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse
from scipy.sparse.linalg import svds

from components.embeddings.corpus import Corpus
from components.embeddings.embedder import Embedder, Size, Window
from components.encoders.word_vectors import VectorTable
from components.text.normaliser import Normaliser
from pipeline.errors import UserError

Exponent = Annotated[float, Field(ge=0, le=1)]


class _Counting(Embedder):
    """Both start from one matrix.

    Args:
        smoothing: The contexts' counts are raised to this power, which tames rare ones. 1 is none.
        shift: The logarithm of this is taken off each PMI, as that many negative samples do.
    """

    _window: int
    _smoothing: float
    _shift: float

    def ppmi(self, corpus: Corpus) -> sparse.csr_array:
        """max(0, log(P(context | word) / P(context)) - log(shift)), with P(context) smoothed."""
        matrix = corpus.cooccurrences([1] * self._window)
        totals = matrix.sum(1)
        smoothed = totals**self._smoothing * (totals > 0)
        matrix.data /= totals.repeat(np.diff(matrix.indptr))
        matrix.data /= (self._shift * smoothed / smoothed.sum())[matrix.indices]
        matrix.data = np.log(matrix.data).clip(0).astype(np.float32)
        matrix.eliminate_zeros()
        if not matrix.nnz:
            raise UserError("no two words have a positive PMI. Lower `shift`, or give more text.")
        return matrix


class Ppmi(_Counting):
    """Each word's positive pointwise mutual information with every other, as a sparse row."""

    def __init__(
        self,
        window: Window = 5,
        min_count: PositiveInt = 10,
        smoothing: Exponent = 0.75,
        shift: PositiveFloat = 1.0,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(None, min_count, normaliser)
        self._window, self._smoothing, self._shift = window, smoothing, shift

    def learn(self, corpus: Corpus) -> VectorTable:
        return VectorTable(corpus.words, self.ppmi(corpus))


class Svd(_Counting):
    """The truncated singular value decomposition of the PPMI matrix.

    Args:
        eigenvalue_weight: A vector is the word's row of U, times the singular values to this power.
    """

    def __init__(
        self,
        size: Size = 100,
        window: Window = 5,
        min_count: PositiveInt = 10,
        smoothing: Exponent = 0.75,
        shift: PositiveFloat = 1.0,
        eigenvalue_weight: Exponent = 0.5,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(size, min_count, normaliser)
        self._window, self._smoothing, self._shift = window, smoothing, shift
        self._eigenvalue_weight = eigenvalue_weight

    def learn(self, corpus: Corpus) -> VectorTable:
        """Count, and decompose. The strongest direction comes first."""
        matrix = self.ppmi(corpus)
        start = np.random.RandomState(0).randn(len(corpus.words)).astype(np.float32)
        left, values, _ = svds(matrix, self.size, v0=start, return_singular_vectors="u")
        order = np.argsort(-values)
        vectors = (left * values**self._eigenvalue_weight)[:, order]
        vectors[np.diff(matrix.indptr) == 0] = 0  # or rounding noise would be its direction
        return VectorTable(corpus.words, np.ascontiguousarray(vectors, np.float32))
