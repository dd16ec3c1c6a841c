"""A sequence's vectors -> its label."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from components.classification.outcomes import ByLabel, class_labels
from components.encoders.layers.dropout import Dropout, Rate
from components.encoders.layers.inventory import Inventoried
from components.text.labels import label_coverage
from pipeline.contracts import LabelCoverage
from pipeline.contracts.neural import Head, Loss, require_finite
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError


class TeacherTarget(NamedTuple):
    """A target that comes with a teacher's logits."""

    label: str
    teacher: ByLabel


class ClassHead(Inventoried, Head):
    """Pools a sequence into one vector, and scores each label by a linear layer.

    With a teacher, the loss is `a * cross_entropy(label) + (1 - a) * mse(logits, teacher's)`.

    Args:
        pooling: The mean of the tokens' vectors; a mean with learned weights; or the first one
            through one more layer, as in Hugging Face's classifiers. Over a decoder, which
            sums a text up in its last token, `first` takes that one.
        dropout: On the pooled vector.
        label_weight: `a` above.
    """

    def __init__(
        self,
        pooling: Literal["mean", "first", "attention"] = "mean",
        dropout: Rate = 0.1,
        label_weight: Annotated[float, Field(ge=0, le=1)] = 0.5,
    ) -> None:
        super().__init__()
        self.activation: Callable[[Tensor], Tensor] = torch.tanh
        self.pooling, self.dropout, self._label_weight = pooling, Dropout(dropout), label_weight

    def build(self, size: int) -> None:
        """The pooling's layers. The last one has to wait for the labels."""
        super().build(size)
        if self.pooling == "first":
            self.dense = nn.Linear(size, size)
        if self.pooling == "attention":
            self.attention = nn.Sequential(
                nn.Linear(size, 128), nn.Tanh(), nn.Linear(128, 1, False)
            )

    def survey(self, targets: Iterable[str | None]) -> None:
        self.set_inventory(class_labels(targets))

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        yield label_coverage(columns[0] or (), self.inventory, ignore_case=True)

    def make_layers(self) -> None:
        self.projection = nn.Linear(self.input_size, len(self.inventory))

    def loss(self, vectors: Vectors, targets: Sequence[str | TeacherTarget]) -> Loss:
        logits, tensor = self(vectors), vectors.packing.tensor
        labels = [
            target.label if isinstance(target, TeacherTarget) else target for target in targets
        ]
        gold = tensor([self.numbers[label] for label in labels])
        losses = nn.functional.cross_entropy(logits, gold, reduction="none")
        if taught := {
            row: target for row, target in enumerate(targets) if isinstance(target, TeacherTarget)
        }:
            rows, share = tensor(list(taught)), self._label_weight
            teacher = tensor(np.array([self._ordered(t.teacher) for t in taught.values()], "f4"))
            errors = (logits[rows] - teacher).square().mean(1)
            losses = losses.index_copy(0, rows, share * losses[rows] + (1 - share) * errors)
        return Loss(losses.sum(), len(targets))

    def predict(self, vectors: Vectors) -> list[ByLabel]:
        logits = self(vectors).cpu()
        require_finite(logits)
        return [dict(zip(self.inventory, row, strict=True)) for row in logits.tolist()]

    def forward(self, vectors: Vectors) -> Tensor:
        values, packing = vectors.values.float(), vectors.packing
        with torch.autocast(values.device.type, enabled=False):
            if self.pooling == "attention":
                weights = packing.pad(self.attention(values), -torch.inf).softmax(1)
                pooled = packing.sum(values * packing.unpad(weights))
            elif self.pooling == "first":
                pooled = self.activation(self.dense(packing.first(values)))
            else:
                pooled = packing.mean(values)
            logits: Tensor = self.projection(self.dropout(pooled))
        return logits

    def _ordered(self, teacher: ByLabel) -> list[float]:
        if unknown := self.numbers.keys() - teacher.keys():
            raise UserError(f"the teacher has no label '{min(unknown)}'. Train both on one task.")
        return [teacher[label] for label in self.inventory]
