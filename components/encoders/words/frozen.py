"""Word vectors as features that training leaves alone."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from components.encoders.word_vectors import WordVectors, unit_rows
from components.encoders.words import ContextFree, Size


class FrozenVectors(ContextFree):
    """Each word's vector, whether or not the word is in the labelled data.

    All have one length, so that methods differ only in their directions. Words without a vector
    share a learned one.

    Args:
        vectors: `{ref: STEP}` of an embedder or a `vector_file`.
        length: The length of each vector.
        sparse_size: Sparse rows, as PPMI's are, pass a learned linear layer with this many outputs.
    """

    def __init__(self, vectors: WordVectors, length: float = 5.0, sparse_size: Size = 256) -> None:
        super().__init__()
        self._vectors, self._length = vectors, length
        matrix = vectors.table.matrix
        self.size, self.projection = matrix.shape[1], None
        if sparse.issparse(matrix):
            self.size = sparse_size
            self.projection = nn.Parameter(torch.randn(matrix.shape[1], self.size) / self.size**0.5)
        self.unknown = nn.Parameter(torch.zeros(self.size))

    def of_words(self, words: Sequence[str]) -> Tensor:
        """[words, size]."""
        matrix = unit_rows(self._vectors.vectors(words)) * np.float32(self._length)
        device = self.unknown.device
        is_unknown = torch.from_numpy(abs(matrix).sum(1) == 0).to(device)
        if self.projection is None:
            values = torch.from_numpy(matrix).to(device)
        else:
            parts = (matrix.indices, matrix.indptr[:-1], matrix.data)
            columns, starts, weights = (torch.from_numpy(part).to(device) for part in parts)
            values = nn.functional.embedding_bag(
                columns, self.projection, starts, mode="sum", per_sample_weights=weights
            )
        return values + is_unknown[:, None] * self.unknown
