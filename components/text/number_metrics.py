"""Scores of predicted numbers. An example is left out if either of its numbers is None."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from pipeline.contracts import Metric, Score
from pipeline.errors import UserError

Formula = Callable[[np.ndarray], float]


class _OfNumbers(Metric):
    def __call__(self, gold: list[Any], predicted: list[Any]) -> Score | None:
        rows = [
            row for row, pair in enumerate(zip(gold, predicted, strict=True)) if None not in pair
        ]
        for value in (column[row] for column in (gold, predicted) for row in rows):
            if not isinstance(value, Real):
                raise UserError(
                    f"it scores numbers, and got {value!r:.40}. A table's labels are numbers with "
                    "--reader label_type=number."
                )
        if not rows:
            return None
        golds, guesses = (
            np.array([side[row] for row in rows], float) for side in (gold, predicted)
        )
        formula = self.weighted(golds, guesses)
        with np.errstate(all="ignore"):
            value = formula(np.ones(len(rows)))
        if not np.isfinite(value):
            return None
        # Each example counts itself, so a resample's counts are the examples' weights.
        items = sparse.eye_array(len(gold), format="csc")[:, rows]
        errors = np.full(len(gold), np.nan)
        errors[rows] = abs(golds - guesses)
        by_example = -errors if self.higher_is_better else errors
        return Score(
            value, items=items, formula=formula, basis=rows, by_example=by_example.tolist()
        )

    def weighted(self, golds: np.ndarray, guesses: np.ndarray) -> Formula:
        """The measure as a function of how often each example counts. NaN where it is undefined."""
        raise NotImplementedError


class Rmse(_OfNumbers):
    """The root of the mean squared error, in the labels' own unit."""

    higher_is_better = False

    def weighted(self, golds: np.ndarray, guesses: np.ndarray) -> Formula:
        squares = (golds - guesses) ** 2
        return lambda weights: float(np.sqrt(squares @ weights / weights.sum()))


class Pearson(_OfNumbers):
    """The linear correlation, from -1 to 1. Undefined if either side is constant."""

    value_range = (-1, 1)

    def weighted(self, golds: np.ndarray, guesses: np.ndarray) -> Formula:
        return lambda weights: _correlation(golds, guesses, weights)


class Spearman(_OfNumbers):
    """The rank correlation, from -1 to 1. Undefined if either side is constant."""

    value_range = (-1, 1)

    def weighted(self, golds: np.ndarray, guesses: np.ndarray) -> Formula:
        first, second = (np.unique(side, return_inverse=True)[1] for side in (golds, guesses))
        return lambda weights: _correlation(
            _ranks(first, weights), _ranks(second, weights), weights
        )


def _ranks(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`levels` number the distinct values in order. Ties share the mean of their ranks."""
    sizes = np.bincount(levels, weights)
    ranks: np.ndarray = (np.cumsum(sizes) - sizes / 2)[levels]
    return ranks


def _correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    counted = weights > 0
    if not (counted.any() and np.ptp(first[counted]) and np.ptp(second[counted])):
        return np.nan
    first, second = (side - np.average(side, weights=weights) for side in (first, second))
    return float(first * second @ weights / np.sqrt((first**2 @ weights) * (second**2 @ weights)))
