"""GloVe (Pennington, Socher and Manning, 2014)."""

import warnings

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor

from components.embeddings.corpus import Corpus
from components.embeddings.embedder import Embedder, Size, Window
from components.encoders.word_vectors import VectorTable
from components.text.normaliser import Normaliser


class Glove(Embedder):
    """Vectors whose products, with two biases, fit the logarithms of the co-occurrence counts.

    The loss and the counts, which fall with distance, are the paper's. In place of its AdaGrad over
    one pair at a time, each epoch is one step of Adam on all pairs: three sparse matrix products.
    A word's vector is the sum of its two.

    Args:
        epochs: Passes over the counts.
        x_max: Pairs that are rarer than this weigh less. The paper's 100 suits billions of tokens.
        learning_rate: At the start. It falls linearly.
    """

    def __init__(
        self,
        size: Size = 100,
        window: Window = 5,
        min_count: PositiveInt = 10,
        epochs: PositiveInt = 50,
        x_max: PositiveFloat = 10.0,
        learning_rate: PositiveFloat = 0.1,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(size, min_count, normaliser)
        self._window, self._epochs, self._x_max, self._rate = window, epochs, x_max, learning_rate

    def learn(self, corpus: Corpus) -> VectorTable:
        counts = corpus.cooccurrences([1 / d for d in range(1, self._window + 1)])
        loss = GloveLoss(counts, self._x_max)
        # The last two columns are the biases: (w, b, 1) times (c, 1, b').
        sides = (torch.rand(2, len(corpus.words), self.size + 2) - 0.5) / self.size**0.5
        sides[0, :, -1] = sides[1, :, -2] = 1
        adam = torch.optim.Adam([sides], fused=True)
        for epoch in range(self._epochs):
            sides.grad = loss.gradient(sides)
            sides.grad[0, :, -1] = sides.grad[1, :, -2] = 0
            adam.param_groups[0]["lr"] = self._rate * (1 - epoch / self._epochs)
            adam.step()
        return VectorTable(corpus.words, sides[:, :, :-2].sum(0).numpy())


class GloveLoss:
    """Half the weighted squared error of `words @ contexts.T`, wherever a count is not zero."""

    def __init__(self, counts: sparse.csr_array, x_max: float) -> None:
        self._counts = counts = counts.sorted_indices()
        self._weights = torch.from_numpy((counts.data / x_max).clip(max=1) ** 0.75).float()
        self._logarithms = self._like_counts(torch.from_numpy(np.log(counts.data)).float())
        # The counts are symmetric, so a transposed matrix has the same places, reordered.
        numbered = sparse.csr_array((np.arange(counts.nnz), counts.indices, counts.indptr))
        self._transposed = torch.from_numpy(numbered.tocsc().data)

    def gradient(self, sides: Tensor) -> Tensor:
        """For the words and the contexts, which `sides` holds in that order."""
        words, contexts = sides
        errors = torch.sparse.sampled_addmm(self._logarithms, words, contexts.T, beta=-1).values()
        errors *= self._weights
        by_word, by_context = map(self._like_counts, (errors, errors[self._transposed]))
        return torch.stack([by_word @ contexts, by_context @ words])

    def _like_counts(self, values: Tensor) -> Tensor:
        starts, columns = map(torch.from_numpy, (self._counts.indptr, self._counts.indices))
        with warnings.catch_warnings(action="ignore"):  # torch says that its CSR support is in beta
            return torch.sparse_csr_tensor(starts, columns, values, self._counts.shape)
