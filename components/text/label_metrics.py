"""Scores of labels: one for each example, one for each of its words, or a LabelSet for each.

Only real labels count. There is no padding, and a gold label of None is left out.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from components.text.labels import LabelSet
from pipeline.contracts import Metric, Score
from pipeline.errors import UserError

PERCENT = (0, 100)
Counts = NDArray[np.float64]


class Decision(NamedTuple):
    """The gold and the predicted labels of one text, or of one word of the example `row`."""

    row: int
    gold: frozenset[Any]
    predicted: frozenset[Any]


class LabelMetric(Metric):
    """Each compares gold labels with predicted ones.

    Args:
        ignore_case: Take `Spam` and `spam` for one label.
    """

    value_range = PERCENT

    def __init__(self, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case

    def key(self, label: Any) -> Any:
        """The label as it is compared."""
        return label.casefold() if self._ignore_case and isinstance(label, str) else label

    def label_set(self, labels: Any) -> frozenset[Any]:
        """One label, or a list of them, as it is compared."""
        return frozenset(map(self.key, labels if isinstance(labels, list) else [labels]))

    def decisions(self, gold: list[Any], predicted: list[Any]) -> list[Decision]:
        """One for each text or word that has gold labels."""
        decisions = list(self._decisions(gold, predicted))
        golds = {str(label) for decision in decisions for label in decision.gold}
        guesses = {str(label) for decision in decisions for label in decision.predicted}
        by_case = {guess.casefold(): guess for guess in guesses}
        if golds.isdisjoint(guesses) and (twins := [g for g in golds if g.casefold() in by_case]):
            label = min(twins)
            raise UserError(
                f"The gold label '{label}' is predicted as '{by_case[label.casefold()]}'. "
                "Spell them alike, or give the metric `ignore_case: true`."
            )
        return decisions

    def _decisions(self, gold: list[Any], predicted: list[Any]) -> Iterator[Decision]:
        for row, pair in enumerate(zip(gold, predicted, strict=True)):
            is_of_text = any(isinstance(labels, LabelSet) for labels in pair)
            rights, guesses = (
                [labels] if is_of_text or isinstance(labels, Hashable) else labels
                for labels in pair
            )
            if len(rights) != len(guesses):
                raise UserError(
                    f"Example {row + 1} has {len(rights)} gold labels and {len(guesses)} predicted "
                    "ones. No step may add or drop words."
                )
            for right, guess in zip(rights, guesses, strict=True):
                if right is not None:
                    yield Decision(row, self.label_set(right), self.label_set(guess))


class Accuracy(LabelMetric):
    """The share of right labels, from 0 to 100.

    For a tagger that is over all words. A text with several labels is right only if all are.
    """

    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        items = np.zeros((len(gold), 2))
        for row, rights, guesses in self.decisions(gold, predicted):
            items[row] += (rights == guesses, 1)
        return _score(items, lambda counts: 100 * counts[0] / counts[1]) if items.any() else None


class BinaryF1(LabelMetric):
    """The F1 of one label, with its precision and recall. Undefined if that label is never gold.

    Args:
        positive: That label.
    """

    def __init__(self, positive: str | int, ignore_case: bool = False) -> None:
        super().__init__(ignore_case)
        self._positive = self.key(str(positive))

    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        items = np.zeros((len(gold), 3))
        for row, *sides in self.decisions(gold, predicted):
            is_right, is_guessed = (self._positive in map(str, labels) for labels in sides)
            items[row] += (is_right and is_guessed, is_right, is_guessed)
        return f1_score(items)


class _ByLabel(LabelMetric):
    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        decisions = self.decisions(gold, predicted)
        if not any(decision.gold for decision in decisions):
            return None
        labels = sorted({label for d in decisions for label in d.gold | d.predicted}, key=str)
        numbers = {label: number for number, label in enumerate(labels)}
        # For each example, three counts of each label: its hits, its golds and its guesses.
        places = [
            (row, block * len(labels) + numbers[label])
            for row, rights, guesses in decisions
            for block, counted in enumerate((rights & guesses, rights, guesses))
            for label in counted
        ]
        shape = len(gold), 3 * len(labels)
        items = sparse.csr_array((np.ones(len(places)), tuple(np.array(places).T)), shape)
        score = _score(items, lambda counts: self.of(*counts.reshape(3, -1)))
        return replace(score, parts=self.parts(labels, *items.sum(0).reshape(3, -1)))

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        """The measure, from each label's counts."""
        raise NotImplementedError

    def parts(
        self, labels: Sequence[Any], hits: Counts, golds: Counts, guesses: Counts
    ) -> dict[str, float]:
        """The numbers that stand beside it."""
        return {}


class MicroF1(_ByLabel):
    """The F1 of all labels' counts together. With one label for each text, it is the accuracy."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return f1(np.array([hits.sum(), golds.sum(), guesses.sum()]))


class MacroF1(_ByLabel):
    """The plain mean of each label's F1, over the labels that are gold or predicted anywhere."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(2 * hits, golds + guesses), golds + guesses > 0)


class F1ByLabel(MacroF1):
    """`macro_f1`, and beside it each label's F1, precision, recall and number of gold examples."""

    def parts(
        self, labels: Sequence[Any], hits: Counts, golds: Counts, guesses: Counts
    ) -> dict[str, float]:
        by_suffix = {
            "": 100 * _ratio(2 * hits, golds + guesses),
            "_precision": 100 * _ratio(hits, guesses),
            "_recall": 100 * _ratio(hits, golds),
            "_support": golds.astype(int),
        }
        return {
            f"{label}{suffix}": values[number].item()
            for number, label in enumerate(labels)
            for suffix, values in by_suffix.items()
        }


class MacroPrecision(_ByLabel):
    """The plain mean of each label's precision, over the labels that `macro_f1` counts."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(hits, guesses), golds + guesses > 0)


class MacroRecall(_ByLabel):
    """The plain mean of each label's recall, over the labels that `macro_f1` counts."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(hits, golds), golds + guesses > 0)


class WeightedF1(_ByLabel):
    """The mean of each label's F1, weighted by how often it is gold."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(2 * hits, golds + guesses), golds)


class Matthews(_ByLabel):
    """Matthews' correlation, from -100 to 100. Always guessing one label scores 0."""

    value_range = (-100, 100)

    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        if any(isinstance(labels, LabelSet) for labels in (*gold, *predicted)):
            raise UserError("`matthews` needs one label for each text. Use `macro_f1`.")
        return super().__call__(gold, predicted)

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        total = golds.sum()
        covariance = hits.sum() * total - golds @ guesses
        variances = (total**2 - golds @ golds) * (total**2 - guesses @ guesses)
        return float(100 * covariance / np.sqrt(variances)) if variances > 0 else 0.0


def f1_score(items: Counts, parts: Mapping[str, float] | None = None) -> Score | None:
    """From each example's numbers of hits, golds and guesses. None if nothing is gold."""
    hits, golds, guesses = totals = items.sum(0)
    if not golds:
        return None
    rates = {"precision": 100 * hits / max(guesses, 1), "recall": 100 * hits / golds}
    return Score(f1(totals), rates | dict(parts or {}), items, f1)


def f1(counts: Counts) -> float:
    """From 0 to 100, for the numbers of hits, golds and guesses."""
    hits, golds, guesses = counts
    return float(200 * hits / (golds + guesses))


def _score(items: Counts, formula: Callable[[Counts], float]) -> Score:
    return Score(float(formula(items.sum(0))), items=items, formula=formula)


def _ratio(part: Counts, whole: Counts) -> Counts:
    return part / np.maximum(whole, 1)


def _mean(values: Counts, weights: NDArray[Any]) -> float:
    return float(100 * (values @ weights) / weights.sum())
