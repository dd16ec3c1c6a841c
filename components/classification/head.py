"""A sequence's vectors -> its label, its labels or its number."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from components.classification.outcomes import ByLabel
from components.classification.targets import (
    ClassWeights,
    Target,
    class_labels,
    indicators,
    is_multi_label,
    label_weights,
    numeric_targets,
)
from components.encoders.layers.dropout import Dropout, Rate
from components.encoders.layers.inventory import Inventoried
from components.text.labels import label_coverage
from pipeline.contracts import LabelCoverage
from pipeline.contracts.neural import Head, Loss, require_finite
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

Pooling = Literal["mean", "first", "attention"]


class TeacherTarget(NamedTuple):
    """A target that comes with a teacher's logits."""

    label: Target
    teacher: ByLabel


class PoolingHead(Head):
    """Pools a sequence into one vector for the linear layer `projection`, which a subclass makes.

    Args:
        pooling: The mean of the tokens' vectors; a mean with learned weights; or the first one
            through one more layer, as in Hugging Face's classifiers. Over a decoder, which
            sums a text up in its last token, `first` takes that one.
        dropout: On the pooled vector.
    """

    projection: nn.Linear

    def __init__(self, pooling: Pooling = "mean", dropout: Rate = 0.1) -> None:
        super().__init__()
        self.activation: Callable[[Tensor], Tensor] = torch.tanh
        self.normalises = False
        self.pooling, self.dropout = pooling, Dropout(dropout)

    def build(self, size: int) -> None:
        """The pooling's layers."""
        super().build(size)
        if self.pooling == "first":
            self.dense = nn.Linear(size, size)
            self.norm = nn.LayerNorm(size, bias=False) if self.normalises else nn.Identity()
        if self.pooling == "attention":
            self.attention = nn.Sequential(
                nn.Linear(size, 128), nn.Tanh(), nn.Linear(128, 1, False)
            )

    def stock_layers(self) -> list[nn.Module]:
        """With `pooling: first`, its layers in the order of Hugging Face's classifiers."""
        return [self.dense, *([self.norm] if self.normalises else []), self.projection]

    def forward(self, vectors: Vectors) -> Tensor:
        values, packing = vectors.values.float(), vectors.packing
        with torch.autocast(values.device.type, enabled=False):
            if self.pooling == "attention":
                weights = packing.pad(self.attention(values), -torch.inf).softmax(1)
                pooled = packing.sum(values * packing.unpad(weights))
            elif self.pooling == "first":
                pooled = self.norm(self.activation(self.dense(packing.first(values))))
            else:
                pooled = packing.mean(values)
            outputs: Tensor = self.projection(self.dropout(pooled))
        return outputs


class RegressionHead(PoolingHead):
    """Pools a sequence into one vector, and predicts a number by a linear layer.

    The loss is the squared error in standard deviations of the labels, so their unit is no matter.
    """

    mean: Tensor
    deviation: Tensor

    def build(self, size: int) -> None:
        super().build(size)
        self.projection = nn.Linear(size, 1)
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("deviation", torch.ones(()))

    def survey(self, targets: list[Any]) -> None:
        values = numeric_targets(targets)
        self.mean.fill_(values.mean())
        self.deviation.fill_(values.std())

    def save(self, folder: Path) -> None:
        """Write the weights, among which is all that `survey` learned."""
        super().save(folder)

    def loss(self, vectors: Vectors, targets: Sequence[float]) -> Loss:
        gold = (vectors.packing.tensor(np.array(targets, "f4")) - self.mean) / self.deviation
        return Loss((self(vectors)[:, 0] - gold).square().sum(), len(targets))

    def predict(self, vectors: Vectors) -> list[float]:
        values: Tensor = (self(vectors)[:, 0] * self.deviation + self.mean).cpu()
        require_finite(values)
        return values.tolist()


class ClassHead(Inventoried, PoolingHead):
    """Pools a sequence into one vector, and scores each label by a linear layer.

    The loss is the cross-entropy, or where a text may have several labels the binary one of each.
    With a teacher, it is `a * cross_entropy(label) + (1 - a) * mse(logits, teacher's)`.

    Args:
        label_weight: `a` above.
        class_weights: How much an example of each label counts, as in `{spam: 5}`. With `balanced`,
            rare labels count as much as common ones.
    """

    def __init__(
        self,
        pooling: Pooling = "mean",
        dropout: Rate = 0.1,
        label_weight: Annotated[float, Field(ge=0, le=1)] = 0.5,
        class_weights: ClassWeights | None = None,
    ) -> None:
        super().__init__(pooling, dropout)
        self._label_weight, self.class_weights = label_weight, class_weights
        self._weights: np.ndarray | None = None
        self._is_multi_label = False

    def survey(self, targets: list[Any]) -> None:
        self.set_inventory(class_labels(targets))
        self._is_multi_label = is_multi_label(targets)
        weights = label_weights(self.class_weights, targets, self.inventory)
        self._weights = weights.astype("f4") if self.class_weights else None
        if self._is_multi_label:  # or the first steps would learn only that labels are rare
            counts = indicators(targets, self.inventory).sum(0)
            odds = weights * (counts + 1) / (len(targets) - counts + 1)
            self.projection.bias.data.copy_(torch.from_numpy(np.log(odds)))

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        yield label_coverage(columns[0] or (), self.inventory, ignore_case=True)

    def make_layers(self) -> None:
        self.projection = nn.Linear(self.input_size, len(self.inventory))

    def loss(self, vectors: Vectors, targets: Sequence[Target | TeacherTarget]) -> Loss:
        logits, tensor = self(vectors), vectors.packing.tensor
        labels = [
            target.label if isinstance(target, TeacherTarget) else target for target in targets
        ]
        weights = None if self._weights is None else tensor(self._weights)
        if self._is_multi_label:
            gold = tensor(indicators(labels, self.inventory).astype("f4"))
            losses = nn.functional.binary_cross_entropy_with_logits(
                logits, gold, pos_weight=weights, reduction="none"
            ).sum(1)
        else:
            gold = tensor([self.numbers[str(label)] for label in labels])
            losses = nn.functional.cross_entropy(logits, gold, weights, reduction="none")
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

    def _ordered(self, teacher: ByLabel) -> list[float]:
        if unknown := self.numbers.keys() - teacher.keys():
            raise UserError(f"the teacher has no label '{min(unknown)}'. Train both on one task.")
        return [teacher[label] for label in self.inventory]
