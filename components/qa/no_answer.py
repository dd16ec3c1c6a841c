"""Deciding when a context holds no answer."""

import json
import logging
import math
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from components.qa.metrics import AnswerF1, Golds
from pipeline.contracts import Estimator

T = TypeVar("T")
log = logging.getLogger(__name__)


class Kept(NamedTuple):
    """The decoder's columns, emptied where the reader abstains."""

    answer: list[str]
    start: list[int]
    end: list[int]
    score: list[float]


class NoAnswerThreshold(Estimator):
    """Empties each answer whose `margin` is below a threshold, chosen for the best `answer_f1`.

    Give it `sets: valid`: on its own training data a reader is too sure of itself.
    """

    def __init__(self) -> None:
        self.threshold = 0.0

    def fit(self, answers: Golds, answer: list[str], margin: list[float | None]) -> None:
        """Choose the threshold. Among equally good ones, the nearest to the reader's own 0."""
        if all(answers) or not any(answers):
            log.warning("A threshold needs answerable and unanswerable questions: it stays at 0.")
            return
        answered = AnswerF1().items(answers, answer)
        abstained = AnswerF1().items(answers, [""] * len(answer))
        gains = sorted(
            (value, silent - spoken)
            for value, silent, spoken in zip(margin, abstained, answered, strict=True)
            if value is not None
        )
        # Each option abstains on all margins up to `low`, and on none from `high`.
        lows, totals = [-math.inf], [0.0]
        for value, group in groupby(gains, key=lambda pair: pair[0]):
            lows.append(value)
            totals.append(totals[-1] + sum(gain for _, gain in group))
        options = zip(totals, map(_between, lows, [*lows[1:], math.inf]), strict=True)
        self.threshold = max(options, key=lambda option: (round(option[0], 9), -abs(option[1])))[1]

    def __call__(
        self,
        answer: list[str],
        start: list[int],
        end: list[int],
        score: list[float],
        margin: list[float | None],
    ) -> Kept:
        """An abstention is the empty answer at 0-0, with score 0."""
        keep = [value is not None and value >= self.threshold for value in margin]

        def kept(column: list[T], empty: T) -> list[T]:
            return [
                value if is_kept else empty for value, is_kept in zip(column, keep, strict=True)
            ]

        return Kept(kept(answer, ""), kept(start, 0), kept(end, 0), kept(score, 0.0))

    def save(self, folder: Path) -> None:
        (folder / "threshold.json").write_text(json.dumps({"threshold": self.threshold}))

    def load(self, folder: Path) -> None:
        self.threshold = json.loads((folder / "threshold.json").read_text())["threshold"]


def _between(low: float, high: float) -> float:
    """0 if it separates the two margins, else a point well between them."""
    if low < 0 <= high:
        return 0.0
    if math.isinf(low) or math.isinf(high):
        return high - 1 if math.isinf(low) else low + 1
    return (low + high) / 2
