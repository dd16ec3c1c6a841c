"""Scores of labels: one for each example, or one for each of its words.

Only real labels count. There is no padding, and a gold label of None is left out.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pipeline.contracts import Metric, Score
from pipeline.errors import UserError

PERCENT = (0, 100)
Counts = NDArray[np.float64]


class _OfLabels(Metric):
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

    def labelled(self, gold: list[Any], predicted: list[Any]) -> list[tuple[int, Any, Any]]:
        """Each gold label, between the number of its example and its prediction."""
        triples = list(self._triples(gold, predicted))
        golds, guesses = ({str(triple[side]) for triple in triples} for side in (1, 2))
        by_case = {guess.casefold(): guess for guess in guesses}
        if golds.isdisjoint(guesses) and (twins := [g for g in golds if g.casefold() in by_case]):
            label = min(twins)
            raise UserError(
                f"The gold label '{label}' is predicted as '{by_case[label.casefold()]}'. "
                "Spell them alike, or give the metric `ignore_case: true`."
            )
        return triples

    def _triples(self, gold: list[Any], predicted: list[Any]) -> Iterator[tuple[int, Any, Any]]:
        for row, pair in enumerate(zip(gold, predicted, strict=True)):
            rights, guesses = (
                [labels] if isinstance(labels, Hashable) else labels for labels in pair
            )
            if len(rights) != len(guesses):
                raise UserError(
                    f"Example {row + 1} has {len(rights)} gold labels and {len(guesses)} predicted "
                    "ones. No step may add or drop words."
                )
            for right, guess in zip(rights, guesses, strict=True):
                if right is not None:
                    yield row, self.key(right), self.key(guess)


class Accuracy(_OfLabels):
    """The share of right labels, from 0 to 100. For a tagger that is over all words."""

    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        items = np.zeros((len(gold), 2))
        for row, right, guess in self.labelled(gold, predicted):
            items[row] += (right == guess, 1)
        return _score(items, lambda counts: 100 * counts[0] / counts[1]) if items.any() else None


class BinaryF1(_OfLabels):
    """The F1 of one label, with its precision and recall. Undefined if that label is never gold.

    Args:
        positive: That label.
    """

    def __init__(self, positive: str | int, ignore_case: bool = False) -> None:
        super().__init__(ignore_case)
        self._positive = self.key(str(positive))

    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        items = np.zeros((len(gold), 3))
        for row, *pair in self.labelled(gold, predicted):
            is_right, is_guessed = (str(label) == self._positive for label in pair)
            items[row] += (is_right and is_guessed, is_right, is_guessed)
        return f1_score(items)


class _ByLabel(_OfLabels):
    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        if not (triples := self.labelled(gold, predicted)):
            return None
        labels = dict.fromkeys(label for _, *pair in triples for label in pair)
        numbers = {label: number for number, label in enumerate(labels)}
        rows, rights, guesses = np.array([(row, numbers[a], numbers[b]) for row, a, b in triples]).T
        # For each example, three counts of each label: its hits, its golds and its guesses.
        is_hit = rights == guesses
        columns = np.concatenate([rights[is_hit], len(labels) + rights, 2 * len(labels) + guesses])
        places = np.concatenate([rows[is_hit], rows, rows]), columns
        items = sparse.csr_array((np.ones(len(columns)), places), (len(gold), 3 * len(labels)))
        return _score(items, lambda counts: self.of(*counts.reshape(3, -1)))

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        """The measure, from each label's counts."""
        raise NotImplementedError


class MacroF1(_ByLabel):
    """The plain mean of each label's F1, over the labels that are gold or predicted anywhere."""

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        return _mean(_ratio(2 * hits, golds + guesses), golds + guesses > 0)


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

    def of(self, hits: Counts, golds: Counts, guesses: Counts) -> float:
        total = golds.sum()
        covariance = hits.sum() * total - golds @ guesses
        variances = (total**2 - golds @ golds) * (total**2 - guesses @ guesses)
        return float(100 * covariance / np.sqrt(variances)) if variances > 0 else 0.0


class RocAuc(_OfLabels):
    """The area under the ROC curve of each gold label against the rest; their mean, from 0 to 100.

    It takes the gold labels and a classifier's `probabilities`. Undefined with one gold label.
    """

    def __call__(
        self, gold: list[Any], probabilities: Sequence[Mapping[Any, float]]
    ) -> float | None:
        from sklearn.metrics import roc_auc_score  # slow to import, and taggers do without it

        rows = [row for row, label in enumerate(gold) if label is not None]
        golds, scores = [self.key(gold[row]) for row in rows], []
        for row in rows:
            if not (isinstance(by_label := probabilities[row], Mapping) and by_label):
                raise UserError("its second input must be a classifier's `probabilities`.")
            scores.append({self.key(label): score for label, score in by_label.items()})
        if len(labels := dict.fromkeys(golds)) < 2:
            return None
        areas = [
            roc_auc_score([right == label for right in golds], [s.get(label, 0) for s in scores])
            for label in labels
        ]
        return float(100 * np.mean(areas))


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
