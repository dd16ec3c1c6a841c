"""Where a span starts and ends."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pipeline.contracts.neural import Head, Loss
from pipeline.contracts.packing import Vectors

Logits = NDArray[np.float32]
"""[tokens, 2]: each token's score as a start, and as an end."""


class SpanHead(Head):
    """Scores each token as a span's start and as its end.

    A target is the pair (first token, last token). A prediction is the scores, [tokens, 2].
    """

    projection: nn.Module

    def build(self, size: int) -> None:
        self.projection = nn.Linear(size, 2)

    def loss(self, vectors: Vectors, targets: Sequence[tuple[int, int]]) -> Loss:
        """The mean of the start's and the end's cross-entropy, each within its own sequence."""
        logits = vectors.packing.pad(self._logits(vectors), -torch.inf)
        gold = vectors.packing.tensor(np.array(targets, np.int64))
        return Loss(nn.functional.cross_entropy(logits, gold, reduction="sum") / 2, len(targets))

    def predict(self, vectors: Vectors) -> list[Logits]:
        logits = self._logits(vectors).detach().cpu().numpy()
        return np.split(logits, np.cumsum(vectors.packing.lengths[:-1], dtype=int))

    def _logits(self, vectors: Vectors) -> Tensor:
        # In fp32: bf16's eight bits would tie spans that the model tells apart.
        with torch.autocast(vectors.values.device.type, enabled=False):
            logits: Tensor = self.projection(vectors.values.float())
        return logits
