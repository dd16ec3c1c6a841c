"""A reader's answers from several passages -> one."""

from typing import NamedTuple

from pydantic import NonNegativeFloat

from components.retrieval.passages import Passage
from components.retrieval.ranking import Hits


class Answered(NamedTuple):
    """`offset` is where the answer begins in its document's text."""

    answer: list[str]
    score: list[float]
    passage: list[str | None]
    document: list[str | None]
    offset: list[int | None]


def best_answer(
    passages: list[list[Passage]],
    hits: list[Hits],
    answer: list[list[str]],
    start: list[list[int]],
    score: list[list[float]],
    raw_score: list[list[float | None]],
    *,
    ranker_weight: NonNegativeFloat = 0.0,
    min_raw_score: float | None = None,
) -> Answered:
    """Picks the answer with the highest raw span score, or abstains: an empty answer with score 0.

    A probability within one passage can't compare passages: even a useless one has a best span.

    Args:
        ranker_weight: Adds this many times the passage's own score.
        min_raw_score: Spans below this don't count, nor do those that the reader itself withdrew.
    """
    answered = Answered([], [], [], [], [])
    for row, candidates in enumerate(passages):
        merits = {
            at: raw + ranker_weight * float(hits[row].scores[at])
            for at, raw in enumerate(raw_score[row])
            if answer[row][at]
            and raw is not None
            and (min_raw_score is None or raw >= min_raw_score)
        }
        values: tuple[object, ...] = ("", 0.0, None, None, None)
        if merits:
            at = max(merits, key=merits.__getitem__)
            text, document, offset = candidates[at]
            values = (answer[row][at], score[row][at], text, document, offset + start[row][at])
        for column, value in zip(answered, values, strict=True):
            column.append(value)  # type: ignore[attr-defined]
    return answered
