"""The one Model behind taggers, parsers, classifiers and their mixtures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from components.encoders.input_adapters import InputAdapter
from pipeline.contracts import KnowsLabels, LabelCoverage, LimitsInputs
from pipeline.contracts.neural import Head, Loss, Model, require_finite


class Instance(NamedTuple):
    """A training instance.

    Attributes:
        inputs: One example, as the adapter prepared it.
        targets: One for each head; None for a head that the example does not train.
    """

    inputs: Any
    targets: Sequence[Any]


class FeaturizerWithHeads(Model):
    """One pass of a featurizer serves all heads. The loss is the weighted sum of theirs.

    A subclass names the columns, by `instances` and `predict`, and holds the heads as attributes.
    """

    def __init__(self, adapter: InputAdapter, heads: list[Head], weights: list[float]) -> None:
        super().__init__()
        self.featurizer, self._adapter = adapter.featurizer, adapter
        self._heads, self._weights = heads, weights
        for head in heads:
            head.build(self.featurizer.size)

    def featurizer_inputs(self, *inputs: list[Any]) -> Iterable[Any]:
        """The examples in the form that the featurizer surveys."""
        return self._adapter.surveyed(inputs[0])

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """That of each head, for its column of `in_y`."""
        for head, column in zip(self._heads, columns[1:], strict=False):
            if isinstance(head, KnowsLabels):
                yield from head.label_coverage(column)

    def refusals(self, *inputs: list[Any]) -> Iterator[tuple[int, str]]:
        """The examples that any head can't take."""
        for head in self._heads:
            if isinstance(head, LimitsInputs):
                yield from head.refusals(*inputs)

    def size(self, instance: Instance) -> int:
        return self._adapter.cost(instance.inputs)

    def forward(self, batch: Sequence[Instance]) -> Loss:
        """The heads' weighted losses, summed over all their items."""
        vectors = self._adapter.vectors([instance.inputs for instance in batch], self.max_tokens)
        totals, items = [], 0
        for number, (head, weight) in enumerate(zip(self._heads, self._weights, strict=True)):
            targets = [instance.targets[number] for instance in batch]
            if rows := [row for row, target in enumerate(targets) if target is not None]:
                loss = head.loss(vectors.select(rows), [targets[row] for row in rows])
                totals.append(weight * loss.total)
                items += int(loss.items)
        return Loss(torch.stack(totals).sum(), items)

    def predict_by_head(self, examples: Sequence[Any]) -> list[list[Any]]:
        """Each head's column of predictions. A sentence without words gets an empty list."""
        prepared = self._adapter.prepare(examples)
        filled = [inputs for inputs in prepared if inputs]
        found = iter(self.in_batches(filled, self._adapter.cost, self.predict_batch))
        rows = [next(found) if inputs else [[] for _ in self._heads] for inputs in prepared]
        return [[row[number] for row in rows] for number in range(len(self._heads))]

    def predict_batch(self, batch: Sequence[Any]) -> list[Sequence[Any]]:
        """For each prepared example of one batch, the prediction of each head."""
        vectors = self._adapter.vectors(batch, self.max_tokens)
        require_finite(vectors.values)
        return list(zip(*(head.predict(vectors) for head in self._heads), strict=True))
