"""How much a score owes to the test examples that happened to be drawn.

Whole groups are resampled, since the questions on one context succeed and fail together. The
draws depend on the groups alone, so the resampled scores of two runs on one set form pairs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from pipeline.contracts import Score
from pipeline.errors import UserError

RESAMPLES = 2000
CONFIDENCE = 0.95
LEAST_GROUPS_FOR_PERCENTILES = 6
"""The whole range of five groups misses the true value more than one time in twenty."""


class Interval(NamedTuple):
    """The ends of a confidence interval."""

    low: float
    high: float


def resampled(score: Score, groups: Sequence[str]) -> list[float]:
    """The score of each resample. Empty without the score's `items`, or with only one group."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    if not len(score.items) or len(numbers) < 2:
        return []
    items = np.asarray(score.items, dtype=float).reshape(len(score.items), -1)
    rows = np.column_stack([items, np.ones(len(items))])

    def value(sums: np.ndarray) -> float:
        return float(score.formula(sums[:-1]) if score.formula else sums[0] / sums[-1])

    if len(rows) != len(groups) or not np.isclose(value(rows.sum(0)), score.value, equal_nan=True):
        raise UserError("its `items` do not give its value. Give one per example, on its scale.")
    by_group = np.zeros((len(numbers), rows.shape[1]))
    np.add.at(by_group, [numbers[group] for group in groups], rows)
    generator = np.random.RandomState(0)  # the one generator whose sequence NumPy keeps for good
    size = len(numbers)
    draws = (generator.randint(size, size=size, dtype=np.int64) for _ in range(RESAMPLES))
    with np.errstate(all="ignore"):
        values = [value(np.bincount(draw, minlength=size) @ by_group) for draw in draws]
    # A draw that the formula is not defined on means too little data for an interval.
    return [float(f"{value:.7g}") for value in values] if np.isfinite(values).all() else []


def interval(resamples: Sequence[float], groups: int) -> Interval:
    """The percentile interval, widened as Student's is: a plain one is too narrow on few groups."""
    reach = -stdtrit(groups - 1, (1 - CONFIDENCE) / 2) * math.sqrt(groups / (groups - 1))
    if groups < LEAST_GROUPS_FOR_PERCENTILES:
        middle, half = float(np.mean(resamples)), float(reach * np.std(resamples))
        return Interval(middle - half, middle + half)
    return Interval(*map(float, np.quantile(resamples, [ndtr(-reach), ndtr(reach)])))


def p_value(differences: Sequence[float], groups: int) -> float:
    """Two-sided: the level at which the `interval` of paired differences would reach zero."""
    values = np.asarray(differences)
    if groups < LEAST_GROUPS_FOR_PERCENTILES and values.std():
        deviate = -abs(values.mean()) / values.std()
    else:
        tail = (1 + min((values <= 0).sum(), (values >= 0).sum())) / (1 + len(values))
        deviate = ndtri(min(tail, 0.5))
    return float(2 * stdtr(groups - 1, deviate * math.sqrt((groups - 1) / groups)))
