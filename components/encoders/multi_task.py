"""One featurizer under several heads."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import torch
from pydantic import PositiveFloat
from torch import nn

from components.encoders.words import Sentence, WordFeaturizer
from pipeline.contracts import KnowsLabels, LabelCoverage, LimitsInputs
from pipeline.contracts.neural import Head, Loss, Model, require_finite
from pipeline.errors import UserError


class Labelled(NamedTuple):
    """A sentence with a target for each head, or None for one that it does not train."""

    words: Sentence
    targets: Sequence[Any]


class SharedFeaturizer(Model):
    """One pass of the featurizer serves all heads. A subclass names the columns."""

    def __init__(self, featurizer: WordFeaturizer, heads: list[Head], weights: list[float]) -> None:
        super().__init__()
        self.featurizer, self.heads = featurizer, nn.ModuleList(heads)
        self._heads, self._weights = heads, weights
        for head in heads:
            head.build(featurizer.size)

    def survey(self, words: list[Sentence], *targets: list[Any]) -> None:
        """Collect the letters, and each head's labels."""
        if len(targets) != len(self._heads):
            raise UserError(f"it has {len(self._heads)} heads. Give `in_y` a column for each.")
        self.featurizer.survey(words)
        for head, column in zip(self._heads, targets, strict=True):
            head.survey([target for target in column if target is not None])

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """That of each head, for its own column."""
        for head, column in zip(self._heads, columns[1:], strict=False):
            if isinstance(head, KnowsLabels):
                yield from head.label_coverage(column)

    def refusals(self, *inputs: list[Any]) -> Iterator[tuple[int, str]]:
        """The sentences that any head can't take."""
        for head in self._heads:
            if isinstance(head, LimitsInputs):
                yield from head.refusals(*inputs)

    def size(self, instance: Labelled) -> int:
        """Its tokens."""
        return self.featurizer.cost(instance.words)

    def forward(self, batch: Sequence[Labelled]) -> Loss:
        """The heads' weighted losses, over all their items."""
        vectors = self.featurizer([instance.words for instance in batch])
        totals, items = [], 0
        for number, (head, weight) in enumerate(zip(self._heads, self._weights, strict=True)):
            if rows := [row for row, one in enumerate(batch) if one.targets[number] is not None]:
                loss = head.loss(vectors.select(rows), [batch[row].targets[number] for row in rows])
                totals.append(weight * loss.total)
                items += int(loss.items)
        return Loss(torch.stack(totals).sum(), items)

    def by_head(self, words: Sequence[Sentence]) -> list[list[Any]]:
        """Each head's predictions. A sentence without words gets an empty list."""
        filled = [sentence for sentence in words if sentence]
        found = iter(self.in_batches(filled, self.featurizer.cost, self.by_sentence))
        rows = [next(found) if sentence else [[] for _ in self._heads] for sentence in words]
        return [[row[number] for row in rows] for number in range(len(self._heads))]

    def by_sentence(self, batch: Sequence[Sentence]) -> list[Sequence[Any]]:
        """For each sentence of a batch, each head's prediction."""
        vectors = self.featurizer(batch)
        require_finite(vectors.values)
        return list(zip(*(head.predict(vectors) for head in self._heads), strict=True))


class MultiTask(SharedFeaturizer):
    """Several tasks on one featurizer. `in_y` and `out` have a column for each head, in order.

    A set trains the heads whose columns it has: all of them is joint training, and one each is
    alternating training.

    Args:
        featurizer: Gives a vector for each word.
        heads: Any of `tag_head`, `crf_head`, `biaffine_head`, `relation_head` and `class_head`.
        weights: What each head's loss is multiplied by; by default 1. A loss is a sum over words,
            pairs or sentences, so a head with one label for a sentence needs more.
    """

    def __init__(
        self,
        featurizer: WordFeaturizer,
        heads: list[Head],
        weights: list[PositiveFloat] | None = None,
    ) -> None:
        super().__init__(featurizer, heads, weights or [1.0] * len(heads))

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """The two lists go together."""
        heads = settings["heads"]
        if not (isinstance(heads, list) and 0 < len(heads) == len(settings["weights"] or heads)):
            yield "give a list of `heads`, and either no `weights` or one for each."

    def instances(
        self, words: Sentence, *targets: object | None, rng: Random
    ) -> Iterator[Labelled]:
        """The sentence, if it trains any head."""
        if words and any(target is not None for target in targets):
            yield Labelled(words, targets)

    def predict(self, words: list[list[str]]) -> tuple[list[Any], ...]:
        """A column for each head."""
        return tuple(self.by_head(words))
