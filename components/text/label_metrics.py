"""Scores of labels: one for each example, or one for each of its words.

Only real labels count. There is no padding, and a gold label of None is left out.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.contracts import Metric, Score
from pipeline.errors import UserError

_MAX_ITEM_COUNTS = 20_000_000
Counts = NDArray[np.float64]


class Accuracy(Metric):
    """The share of right labels, from 0 to 100. For a tagger that is over all words."""

    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        items = np.zeros((len(gold), 2))
        for row, right, guess in labelled(gold, predicted):
            items[row] += (right == guess, 1)
        return _score(items, lambda counts: 100 * counts[0] / counts[1]) if items.any() else None


class _ByLabel(Metric):
    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        triples = list(labelled(gold, predicted))
        labels = dict.fromkeys(label for _, *pair in triples for label in pair)
        numbers = {label: number for number, label in enumerate(labels)}
        has_items = 3 * len(gold) * len(labels) <= _MAX_ITEM_COUNTS
        counts = np.zeros((len(gold) if has_items else 1, 3, len(labels)))
        for row, right, guess in triples:
            own = counts[row * has_items]
            own[:2, numbers[right]] += (right == guess, 1)
            own[2, numbers[guess]] += 1
        if not triples:
            return None
        score = _score(counts.reshape(len(counts), -1), lambda c: self.of(*c.reshape(3, -1)))
        return score if has_items else Score(score.value)

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        """The measure, from each label's counts."""
        raise NotImplementedError


class MacroF1(_ByLabel):
    """The plain mean of each label's F1, over the labels that are gold or predicted anywhere."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(2 * hits, golds + guesses), golds + guesses > 0)


class WeightedF1(_ByLabel):
    """The mean of each label's F1, weighted by how often it is gold."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(2 * hits, golds + guesses), golds)


def labelled(gold: Sequence[Any], predicted: Sequence[Any]) -> Iterator[tuple[int, Any, Any]]:
    """Each gold label, between the number of its example and its prediction."""
    for row, pair in enumerate(zip(gold, predicted, strict=True)):
        rights, guesses = ([one] if isinstance(one, Hashable) else one for one in pair)
        if len(rights) != len(guesses):
            raise UserError(
                f"Example {row + 1} has {len(rights)} gold labels and {len(guesses)} predicted "
                "ones. No step may add or drop words."
            )
        yield from ((row, r, g) for r, g in zip(rights, guesses, strict=True) if r is not None)


def _score(items: Counts, formula: Callable[[Counts], float]) -> Score:
    return Score(float(formula(items.sum(0))), items=list(items), formula=formula)


def _ratio(part: Counts, whole: Counts) -> Counts:
    return part / np.maximum(whole, 1)


def _mean(values: Counts, weights: NDArray[Any]) -> float:
    return float(100 * (values @ weights) / weights.sum())
