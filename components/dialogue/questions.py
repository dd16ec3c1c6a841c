"""What a tracker asks its heads about a frame. Training and decoding both go by these."""

from collections.abc import Hashable, Iterator, Sequence
from enum import StrEnum, auto
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from components.dialogue.conversation import View
from components.dialogue.dialogues import USER
from components.dialogue.layout import Layout
from components.dialogue.passage import Excerpt
from components.dialogue.schema import Slot


class Asks(StrEnum):
    """The heads, by their names in a config."""

    INTENT_CLASSIFIER = auto()
    REQUESTED_SLOT_GATE = auto()
    SLOT_GATE = auto()
    FREE_FORM_FILLER = auto()
    CATEGORICAL_FILLER = auto()
    MENTION_GATE = auto()
    CARRY_OVER = auto()


class Gate(StrEnum):
    """What the text does to a slot."""

    KEEP = auto()
    DONTCARE = auto()
    FILL = auto()


class Key(NamedTuple):
    """Names a question. A filler is asked for the user's value, or for the one the system named."""

    head: Asks
    slot: str = ""
    speaker: str = USER


INTENT = Key(Asks.INTENT_CLASSIFIER)


def filler(slot: Slot, speaker: str = USER) -> Key:
    """The question for a slot's value."""
    head = Asks.CATEGORICAL_FILLER if slot.is_categorical else Asks.FREE_FORM_FILLER
    return Key(head, slot.name, speaker)


class Point(NamedTuple):
    """A vector: the mean of some rows. A tracker may add cues and the rows of a context to it."""

    rows: Sequence[int]
    cues: Sequence[str] = ()
    context: Sequence[int] = ()


Answer = dict[Any, float]
"""The probability of each outcome."""
Scores = NDArray[np.float32]


class Choice(NamedTuple):
    """One of `outcomes`. A gate reads the query alone, any other head an option for each outcome.

    `odds` multiply the outcomes' probabilities, to undo a sampling of the training data.
    """

    query: Point
    outcomes: Sequence[Hashable]
    options: Sequence[Point] = ()
    odds: Sequence[float] = (1.0,)

    def answer(self, scores: Scores) -> Answer:
        """From a head's log-probabilities. Options with the same outcome add up."""
        weights = np.exp(scores) * self.odds
        answer = dict.fromkeys(self.outcomes, 0.0)
        for outcome, probability in zip(self.outcomes, weights / weights.sum(), strict=True):
            answer[outcome] += float(probability)
        return answer

    def certain(self, target: int) -> Scores:
        """The scores of a head that is sure of `target`."""
        return _certain(len(self.outcomes), target)


class Extraction(NamedTuple):
    """A span of `excerpt`, whose tokens are the `rows`."""

    query: Point
    excerpt: Excerpt
    rows: Sequence[int]

    def answer(self, scores: Scores) -> Answer:
        """The best span's text."""
        return {self.excerpt.best(scores): 1.0}

    def certain(self, target: tuple[int, int]) -> Scores:
        """The scores of a head that is sure of `target`."""
        return np.column_stack([_certain(len(self.rows), token) for token in target])


Question = Choice | Extraction
Questions = dict[Key, Question]


class Inquiry:
    """One frame's passes, and the questions about them."""

    knows_state: ClassVar[bool] = True
    """Whether the heads are told which slots are filled already."""

    def __init__(self, view: View, layout: Layout) -> None:
        self.view, self.layout = view, layout
        self.answers: dict[Key, Answer] = {}

    def rounds(self) -> Iterator[Questions]:
        """The questions. Each round's `answers` are in before the next is made."""
        raise NotImplementedError


def likeliest(answer: Answer) -> Any:
    """The most probable outcome."""
    return max(answer, key=answer.__getitem__)


def _certain(size: int, target: int) -> Scores:
    return np.where(np.arange(size) == target, 0, -100).astype(np.float32)
