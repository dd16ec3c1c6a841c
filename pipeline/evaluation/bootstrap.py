"""How much a score owes to the test examples that happened to be drawn.

Whole groups are resampled, since the questions on one context succeed and fail together. The
draws depend on the groups alone, so the resampled scores of two runs on one set form pairs.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betainc, betaincinv, ndtr, ndtri, stdtr, stdtrit

from pipeline.contracts import Score
from pipeline.errors import UserError
from pipeline.progress import tracked

RESAMPLES = 2000
CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
LEAST_GROUPS_FOR_PERCENTILES = 6
"""The whole range of five groups misses the true value more than one time in twenty."""
FEW_GROUPS = 30
"""Below this many, percentiles are too narrow near the ends of a metric's range."""

Range = Sequence[float]
"""The lowest and the highest value that is possible."""


class Interval(NamedTuple):
    """The ends of a confidence interval."""

    low: float
    high: float


class Sample(NamedTuple):
    """A score, or the difference of two, with its resamples of `groups` groups.

    Its interval is one of three kinds:

    - usually the percentile interval, widened for the number of groups as Student's is;
    - for few groups, Clopper and Pearson's at the effective sample size (Korn and Graubard, 1998);
    - if all resamples are equal, what that leaves open: the largest share of other outcomes that so
      many groups could have missed.

    The last two need `bounds`. Where no kind applies, there is no interval.
    """

    value: float
    resamples: Sequence[float]
    groups: int
    bounds: Range | None = None

    @property
    def uses_percentiles(self) -> bool:
        """Whether its interval is of the first kind."""
        least = FEW_GROUPS if self.bounds else LEAST_GROUPS_FOR_PERCENTILES
        return self.groups >= least and self._varies

    def minus(self, other: "Sample") -> "Sample":
        """The paired difference from another model's score on the same examples."""
        is_paired = len(self.resamples) == len(other.resamples)
        resamples = np.subtract(self.resamples, other.resamples).round(5) if is_paired else []
        bounds = self.bounds or other.bounds
        widest = bounds and (bounds[0] - bounds[1], bounds[1] - bounds[0])
        return Sample(self.value - other.value, list(resamples), self.groups, widest)

    def interval(self) -> Interval | None:
        """The confidence interval."""
        if self.uses_percentiles:
            reach = -stdtrit(self.groups - 1, _TAIL) * self._small_sample_factor
            return Interval(*map(float, np.quantile(self.resamples, [ndtr(-reach), ndtr(reach)])))
        if not (self.bounds and len(self.resamples)):
            return None
        share = self._share(self.value)
        if self._varies:
            hits, misses = self._effective_counts()
            low = betaincinv(hits, misses + 1, _TAIL) if hits else 0.0
            high = betaincinv(hits + 1, misses, 1 - _TAIL) if misses else 1.0
        else:
            unseen = 1 - _TAIL ** (1 / self.groups)
            low, high = share * (1 - unseen), share + unseen * (1 - share)
        lowest, highest = self.bounds
        return Interval(*(float(lowest + end * (highest - lowest)) for end in (low, high)))

    def p_value(self) -> float | None:
        """For a difference, two-sided: the level at which its interval would reach zero."""
        if self.uses_percentiles:
            values = np.asarray(self.resamples)
            tail = (1 + min((values <= 0).sum(), (values >= 0).sum())) / (1 + len(values))
            deviate = ndtri(min(tail, 0.5)) / self._small_sample_factor
            return float(2 * stdtr(self.groups - 1, deviate))
        if not (self.bounds and len(self.resamples)):
            return None
        if self._varies:
            fewer, more = sorted(self._effective_counts())
            tail = betainc(more, fewer + 1, 0.5)
        else:
            tail = (0.5 / self._share(abs(self.value))) ** self.groups
        return float(min(1.0, 2 * tail))

    @property
    def _varies(self) -> bool:
        return len(self.resamples) > 0 and bool(np.ptp(self.resamples))

    @property
    def _small_sample_factor(self) -> float:
        return math.sqrt(self.groups / (self.groups - 1))

    def _share(self, value: float) -> float:
        assert self.bounds is not None
        lowest, highest = self.bounds
        return float(np.clip((value - lowest) / (highest - lowest), 0, 1))

    def _effective_counts(self) -> tuple[float, float]:
        """The hits and misses of as many coin tosses as would leave the same doubt."""
        assert self.bounds is not None
        share = self._share(self.value)
        deviation = np.std(self.resamples) / (self.bounds[1] - self.bounds[0])
        deviation *= self._small_sample_factor * stdtrit(self.groups - 1, _TAIL) / ndtri(_TAIL)
        # No bounded score varies more than one toss for each group does.
        tosses = max(self.groups, share * (1 - share) / deviation**2)
        return share * tosses, (1 - share) * tosses


def resampled(score: Score, groups: Sequence[str]) -> list[float]:
    """The score of each resample. Empty without the score's `items`, or with only one group."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    items = item_matrix(score)
    if not items.shape[0] or len(numbers) < 2:
        return []

    def value(sums: np.ndarray, count: float) -> float:
        return float(score.formula(sums) if score.formula else sums[0] / count)

    is_whole = items.shape[0] == len(groups)
    if not (is_whole and np.isclose(value(items.sum(0), len(groups)), score.value, equal_nan=True)):
        raise UserError("its `items` do not give its value. Give one per example, on its scale.")
    owners, size = np.array([numbers[group] for group in groups]), len(numbers)
    membership = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
    by_group, group_sizes = (membership @ items).T, membership.sum(1)
    generator = np.random.RandomState(0)  # the one generator whose sequence NumPy keeps for good
    values = []
    with np.errstate(all="ignore"):
        for _ in tracked(range(RESAMPLES), "resampling", "draws"):
            draw = generator.randint(size, size=size, dtype=np.int64)
            times = np.bincount(draw, minlength=size).astype(float)
            values.append(value(by_group @ times, group_sizes @ times))
    # A draw that the formula is not defined on means too little data for an interval.
    return [float(f"{value:.7g}") for value in values] if np.isfinite(values).all() else []


def item_matrix(score: Score) -> Any:
    """A score's `items` with one row for each example, as an array or a sparse one."""
    if sparse.issparse(score.items):
        return sparse.csr_array(score.items)
    items = np.asarray(score.items, dtype=float)
    return items.reshape(len(items), -1 if len(items) else 0)
