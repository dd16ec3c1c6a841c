"""Scores of a classifier's `probabilities`. Each takes the gold labels, and then that column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from components.text.label_metrics import LabelMetric
from components.text.labels import LabelSet
from pipeline.contracts import Score
from pipeline.errors import UserError

BINS = 15


class _OfProbabilities(LabelMetric):
    def __call__(
        self, gold: list[Any], probabilities: Sequence[Mapping[Any, float]]
    ) -> Score | None:
        rows = [row for row, labels in enumerate(gold) if labels is not None]
        if not all(isinstance(scores, Mapping) and scores for scores in probabilities):
            raise UserError("its second input must be a classifier's `probabilities`.")
        if not rows:
            return None
        golds = [self.label_set(gold[row]) for row in rows]
        scores = [{self.key(k): p for k, p in probabilities[row].items()} for row in rows]
        labels = sorted(frozenset().union(*golds, *scores), key=str)
        is_gold = np.array([[label in rights for label in labels] for rights in golds])
        chances = np.array([[by_label.get(label, 0) for label in labels] for by_label in scores])
        is_multi_label = any(isinstance(gold[row], LabelSet) for row in rows)
        return self.of(is_gold, chances, is_multi_label)

    def of(self, is_gold: np.ndarray, chances: np.ndarray, is_multi_label: bool) -> Score | None:
        """The measure, from two matrices of [examples, labels]."""
        raise NotImplementedError


class RocAuc(_OfProbabilities):
    """The area under the ROC curve of each gold label against the rest; their mean, from 0 to 100.

    It takes the gold labels and a classifier's `probabilities`. Undefined with one gold label.
    """

    def of(self, is_gold: np.ndarray, chances: np.ndarray, is_multi_label: bool) -> Score | None:
        positives = is_gold.sum(0)
        pairs = positives * (len(is_gold) - positives)
        wins = (stats.rankdata(chances, axis=0) * is_gold).sum(0) - positives * (positives + 1) / 2
        return Score(100 * np.mean(wins[pairs > 0] / pairs[pairs > 0])) if pairs.any() else None


class CalibrationError(_OfProbabilities):
    """The expected calibration error (Guo et al., 2017), from 0 to 1.

    The texts fall into 15 equal bins by their top probability. It is the mean gap between that and
    the accuracy of its bin. With several labels for a text, every probability counts.
    """

    higher_is_better = False
    value_range = (0, 1)

    def of(self, is_gold: np.ndarray, chances: np.ndarray, is_multi_label: bool) -> Score:
        if not is_multi_label:
            top = np.arange(len(chances)), chances.argmax(1)
            is_gold, chances = is_gold[top], chances[top]
        gaps, _ = np.histogram(chances, BINS, (0, 1), weights=chances - is_gold)
        return Score(float(abs(gaps).sum() / chances.size))
