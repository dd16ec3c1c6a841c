"""How well a ranker finds each question's own paragraph, from 0 to 100.

A passage is right if it is that paragraph; or, where the two are cut differently, if it has an
answer with the words that stand next to it there.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import PositiveInt

from components.retrieval.passages import Passage
from components.retrieval.ranking import Hits
from components.text.label_metrics import PERCENT, f1_score
from pipeline.contracts import Metric, Score
from pipeline.errors import UserError

_SETTING = 30  # characters, spaces aside

Golds = list[Sequence[Any]]
"""For each question, answers that have a `text`."""


class RecallAtK(Metric):
    """The share of questions with a right passage among the first k.

    Args:
        k: At most the ranker's window.
    """

    value_range = PERCENT

    def __init__(self, k: PositiveInt) -> None:
        self._k = k

    def __call__(
        self, context: list[str], answers: Golds, passages: list[list[Passage]], hits: list[Hits]
    ) -> Score | None:
        if 0 < (kept := max(map(len, passages))) < min(self._k, hits[0].total):
            raise UserError(f"Recall at {self._k} was asked of {kept} hits. Raise their `window`.")
        items = [
            100.0 * any(is_right[: self._k]) for is_right in _judged(context, answers, passages)
        ]
        return Score(fmean(items), items=items) if items else None


class MeanReciprocalRank(Metric):
    """The mean of 100 over the first right passage's rank; 0 if the window has none."""

    value_range = PERCENT

    def __call__(
        self, context: list[str], answers: Golds, passages: list[list[Passage]]
    ) -> Score | None:
        judged = _judged(context, answers, passages)
        items = [
            100 / (is_right.index(True) + 1) if True in is_right else 0.0 for is_right in judged
        ]
        return Score(fmean(items), items=items) if items else None


class RankingF1(Metric):
    """F1 of the passages that are within the window and have a probability of 0.5 or more."""

    value_range = PERCENT

    def __call__(
        self, context: list[str], answers: Golds, passages: list[list[Passage]], hits: list[Hits]
    ) -> Score | None:
        items = []
        judged = _judged(context, answers, passages)
        for verdicts, (_, scores, _) in zip(judged, hits, strict=False):
            taken = [is_right for is_right, p in zip(verdicts, scores, strict=True) if p >= 0.5]
            items.append((any(taken), 1, any(taken) + taken.count(False)))
        return f1_score(np.array(items, float)) if items else None


def _judged(contexts: list[str], golds: Golds, passages: list[list[Passage]]) -> list[list[bool]]:
    """Empty unless every question comes with its paragraph."""
    if not all(any(map(str.isalnum, context)) for context in contexts):
        return []
    return [
        [_is_right(_bare(passage.text), _bare(context), answers) for passage in ranked]
        for context, answers, ranked in zip(contexts, golds, passages, strict=True)
    ]


def _is_right(passage: str, context: str, answers: Sequence[Any]) -> bool:
    is_nested = passage in context or context in passage
    if passage == context or not answers:
        return is_nested
    for text in (_bare(answer.text).strip(".,") for answer in answers):
        before, found, after = context.partition(text or "\0")
        settings = (before[-_SETTING:] + found, found + after[:_SETTING])
        is_in_place = any(
            len(setting) >= _SETTING + len(found) and setting in passage for setting in settings
        )
        if text in passage and (is_nested or (found and is_in_place)):
            return True
    return False


def _bare(text: str) -> str:
    return "".join(text.casefold().split())
