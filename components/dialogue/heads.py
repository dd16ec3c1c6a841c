"""The trackers' heads. Each sequence of their vectors is one question: its query, then its options.

A prediction is the log-probability of each outcome, and a target the number of the right one.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from components.dialogue.questions import Scores
from pipeline.contracts.neural import Head, Loss
from pipeline.contracts.packing import Vectors


class _Softmax(Head):
    def loss(self, vectors: Vectors, targets: Sequence[Any]) -> Loss:
        """The cross-entropy; for a span, the mean of its start's and its end's."""
        gold = vectors.packing.tensor(np.array(targets, np.int64))
        return Loss(nn.functional.cross_entropy(self(vectors), gold) * len(targets), len(targets))

    def predict(self, vectors: Vectors) -> list[Scores]:
        scores = self(vectors).log_softmax(1).cpu().numpy()
        lengths = vectors.packing.lengths
        return [row[: length - 1 or None] for row, length in zip(scores, lengths, strict=True)]


class _Gate(_Softmax):
    classes: ClassVar[int] = 2

    def build(self, size: int) -> None:
        self.projection = nn.Linear(size, self.classes)

    def forward(self, vectors: Vectors) -> Tensor:
        logits: Tensor = self.projection(vectors.values)
        return logits


class SlotGate(_Gate):
    """Whether the text leaves a slot as it is, makes it `dontcare`, or fills it."""

    classes = 3


class RequestedSlotGate(_Gate):
    """Whether the user asks for a slot."""


class MentionGate(_Gate):
    """Whether the system's text names a value for a slot."""


class _Pointer(_Softmax):
    ends: ClassVar[int] = 1

    def __init__(self, match: bool = False) -> None:
        super().__init__()
        self.match = match

    def build(self, size: int) -> None:
        self.projection = nn.Linear(size, self.ends)
        if self.match:  # at first it is the encoder's own likeness of the two, which transfers
            self.likeness = nn.Parameter(torch.eye(size).repeat(self.ends, 1, 1))

    def forward(self, vectors: Vectors) -> Tensor:
        padded = vectors.packing.pad(vectors.values)
        query, options = padded[:, 0], padded[:, 1:]
        logits: Tensor = self.projection(options)
        if self.match:
            sought = torch.einsum("qi,eij->qje", query, self.likeness)
            logits = logits + options @ sought / query.shape[-1] ** 0.5
        return logits.masked_fill(~vectors.packing.mask[:, 1:, None], -torch.inf).squeeze(2)


class IntentClassifier(_Pointer):
    """Picks the active intent among the schema's, and NONE."""

    def __init__(self) -> None:
        super().__init__()


class CategoricalFiller(_Pointer):
    """Picks a slot's value among its possible ones.

    Args:
        match: Also score how well each value matches the slot. Without it the head is linear.
    """


class FreeFormFiller(_Pointer):
    """Picks the first and last token of a slot's value. A QA encoder's span layer starts it off.

    Args:
        match: Also score how well each token matches the slot, as a pass with several slots needs.
            Without it the head is linear.
    """

    ends = 2

    def start_from(self, span_layer: Mapping[str, Tensor]) -> None:
        """Take over the weights of a reader's span layer."""
        self.projection.load_state_dict(span_layer)


class CarryOver(_Pointer):
    """Picks a value that the system named or that another service holds for a slot, or none."""

    def __init__(self) -> None:
        super().__init__(match=True)
