"""How well cosines agree with a word list. Pairs without a cosine are left out, and counted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from pipeline.contracts import Metric, Score


class _OnCoveredPairs(Metric):
    def __call__(self, gold: list[Any], cosine: list[float | None]) -> Score | None:
        rows = [row for row, pair in enumerate(zip(gold, cosine, strict=True)) if None not in pair]
        golds, cosines = (np.array([column[row] for row in rows]) for column in (gold, cosine))
        if len(set(golds)) < 2:
            return None
        value = self.of(golds, cosines)
        return None if value is None else Score(float(value), basis=rows)

    def of(self, golds: np.ndarray, cosines: np.ndarray) -> float | None:
        """The measure, if it is defined."""
        raise NotImplementedError


class HyponymLoss(_OnCoveredPairs):
    """The mean of `1 - cos` over related pairs and of `max(0, cos)` over others, weighted alike.

    Random vectors get about 0.52, and vectors that are all equal 0.5. Read it beside `hyponym_auc`.
    """

    higher_is_better = False

    def of(self, golds: np.ndarray, cosines: np.ndarray) -> float:
        return float((1 - cosines[golds]).mean() + cosines[~golds].clip(0).mean()) / 2


class HyponymAuc(_OnCoveredPairs):
    """The chance that a related pair has a higher cosine than another. Guessing gets 0.5."""

    def of(self, golds: np.ndarray, cosines: np.ndarray) -> float:
        related = golds.sum()
        wins = stats.rankdata(cosines)[golds].sum() - related * (related + 1) / 2
        return float(wins / (related * (~golds).sum()))


class PairCoverage(Metric):
    """The share of pairs that have a cosine, from 0 to 100. The other measures use only these."""

    def __call__(self, cosine: Sequence[float | None]) -> float:
        return 100 * sum(value is not None for value in cosine) / len(cosine)
