"""What all rankers share, and the steps that combine them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from components.retrieval.passages import Passage
from pipeline.contracts import Transform
from pipeline.errors import UserError, choices

RELEVANT, IRRELEVANT = "relevant", "irrelevant"

Among = Sequence[np.ndarray] | None
"""For each question the numbers of the passages to score; None for all."""


class Hits(NamedTuple):
    """The numbers of the best passages, the best first, out of `total`."""

    numbers: np.ndarray
    scores: np.ndarray
    total: int


class Ranker(Transform):
    """Keeps the best passages for each question: of all, or of an earlier ranker's `hits`.

    A blank question gets none, and so does one for which every passage scores 0.

    Args:
        window: How many it keeps.
    """

    window: int

    def scores(self, questions: list[str], among: Among) -> Iterable[np.ndarray]:
        """For each question, higher for a better passage."""
        raise NotImplementedError

    def __call__(self, question: list[str], hits: list[Hits] | None = None) -> list[Hits]:
        among = None if hits is None else [earlier.numbers for earlier in hits]
        found = []
        for row, scores in enumerate(self.scores(question, among)):
            kept = best(scores, self.window if question[row].strip() and scores.any() else 0)
            if hits is None:
                found.append(Hits(kept, scores[kept], len(scores)))
            else:
                found.append(Hits(hits[row].numbers[kept], scores[kept], hits[row].total))
        return found


class Fusion(Ranker):
    """Ranks by a weighted sum of other rankers' scores, each over all the passages.

    Args:
        rankers: `{ref: STEP}` for each.
        weights: One for each.
    """

    def __init__(
        self, rankers: list[Ranker], weights: list[NonNegativeFloat], window: PositiveInt = 10
    ) -> None:
        self._rankers, self._weights, self.window = rankers, weights, window

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        if not 0 < len(settings["rankers"]) == len(settings["weights"]):
            yield "give at least one ranker, and one weight for each."

    def scores(self, questions: list[str], among: Among) -> Iterator[np.ndarray]:
        for by_ranker in zip(*(r.scores(questions, among) for r in self._rankers), strict=True):
            if len(set(map(len, by_ranker))) > 1:
                raise UserError(
                    "its rankers indexed different passages. Fit them on the same sets."
                )
            yield np.array(self._weights, np.float32) @ np.stack(by_ranker)


def top_hits(hits: list[Hits], *, window: PositiveInt) -> list[Hits]:
    """Keeps the first hits of each question.

    Args:
        window: How many.
    """
    return [Hits(numbers[:window], scores[:window], total) for numbers, scores, total in hits]


def rerank(
    hits: list[Hits],
    probabilities: list[list[dict[str, float]]],
    *,
    window: PositiveInt = 10,
    weight: Annotated[float, Field(ge=0, le=1)] = 0.5,
    label: str = RELEVANT,
) -> list[Hits]:
    """Ranks hits anew, by a pair classifier's `probabilities` for each of them.

    Args:
        window: How many it keeps.
        weight: The classifier's share of the new score. The rest is the earlier score.
        label: The classifier's label for a passage that answers the question.
    """
    found = []
    for (numbers, earlier, total), by_passage in zip(hits, probabilities, strict=True):
        if by_passage and label not in by_passage[0]:
            raise UserError(
                f"the classifier has no label '{label}'. {choices(label, by_passage[0])}"
            )
        scores = (1 - weight) * earlier + weight * np.array(
            [by_label[label] for by_label in by_passage]
        )
        kept = best(scores, window)
        found.append(Hits(numbers[kept], scores[kept], total))
    return found


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, the highest first. Of equal ones the earlier wins."""
    if not (count := min(count, len(scores))):
        return np.zeros(0, np.int64)
    lowest = np.partition(scores, -count)[-count]
    above, level = np.flatnonzero(scores > lowest), np.flatnonzero(scores == lowest)
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], level])[:count]


def texts_of(passages: list[list[Passage]]) -> list[str]:
    """In the order that numbers them."""
    return [passage.text for of_document in passages for passage in of_document]
