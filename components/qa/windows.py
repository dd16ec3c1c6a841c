"""A question and a context of any length -> overlapping model inputs."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from components.encoders.transformer.sources import locate
from components.encoders.transformer.tokenizer import Encoding, Ints, PairLayout, Tokenizer, Tokens
from components.qa.answers import Answer
from pipeline.contracts import Finding, Pretrained, Transform
from pipeline.contracts.monitoring import tally

_LEAST_ADVANCE = 8  # special tokens, a question and one new context token


log = logging.getLogger(__name__)


class WindowSizes(NamedTuple):
    """In tokens, as `qa_windows` was set up."""

    length: int
    overlap: int
    longest_question: int | None

    def question_room(self, layout: PairLayout) -> int:
        """A question leaves at least half of what a window advances by to the context."""
        room = (self.length - layout.special_count - self.overlap) // 2
        return min(self.longest_question or room, room)


@dataclass(frozen=True, slots=True)
class Windows:
    """One question's windows, as places in its context's tokens, which other questions share.

    Window i holds up to `room` context tokens from `starts[i]`. An empty text has no windows.
    The last three fields let a reader with another vocabulary cut them anew.
    """

    question: Ints
    context: Tokens
    starts: range
    room: int
    layout: PairLayout
    context_text: str
    question_text: str
    sizes: WindowSizes

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def context_start(self) -> int:
        """Where the context begins in each window."""
        return self.layout.second_start(self.question)

    def offsets(self, index: int) -> Ints:
        """The character offsets of a window's context tokens."""
        return self.context.offsets[self.starts[index] : self.starts[index] + self.room]

    def length(self, index: int) -> int:
        """The number of tokens in a window."""
        return self.context_start + len(self.offsets(index)) + len(self.layout.after)

    def encoding(self, index: int) -> Encoding:
        """A window as the encoder's input."""
        start = self.starts[index]
        return self.layout.join(self.question, self.context.ids[start : start + self.room])

    def labels(self, span: tuple[int, int]) -> list[tuple[int, int] | None]:
        """The first and last token of a span of characters, in each window that holds all of it."""
        begins, ends = self.context.offsets.T
        inside = np.flatnonzero((ends > span[0]) & (begins < span[1]))
        if not len(inside):
            return [None] * len(self)
        first, last, shift = int(inside[0]), int(inside[-1]), self.context_start
        return [
            (first - start + shift, last - start + shift)
            if start <= first and last < start + self.room
            else None
            for start in self.starts
        ]


def cut_windows(
    tokenizer: Tokenizer, sizes: WindowSizes, contexts: Sequence[str], questions: Sequence[str]
) -> list[Windows]:
    """The windows of each question."""
    layout = tokenizer.pair_layout
    context_tokens = tokenizer.tokenize(contexts)
    question_tokens = tokenizer.tokenize(text.strip() for text in questions)
    longest, windows = sizes.question_room(layout), []
    for context, question in zip(contexts, questions, strict=True):
        tokens, asked = context_tokens[context], question_tokens[question.strip()].ids[:longest]
        room = sizes.length - layout.special_count - len(asked)
        starts = range(0, max(1, len(tokens.ids) - sizes.overlap), room - sizes.overlap)
        if not (context.strip() and len(asked) and len(tokens.ids)):
            starts = range(0)
        windows.append(Windows(asked, tokens, starts, room, layout, context, question, sizes))
    cut = sum(len(question_tokens[question.strip()].ids) > longest for question in questions)
    tally("cut_question_rate", cut, len(questions))
    if cut and longest != sizes.longest_question:
        log.warning(
            "%d questions are cut to %d tokens. Raise the windows' max_length.", cut, longest
        )
    return windows


class QaWindows(Transform):
    """Cuts each context into overlapping windows that begin with the question.

    Args:
        tokenizer: The reader's encoder: a Hub name, a Hugging Face folder or an earlier run.
        max_length: The tokens in a window, question and special tokens included.
        overlap: The context tokens that neighbouring windows share. By default 128, or a third
            of a shorter window.
        max_question_length: Cut a longer question. By default only one that would crowd the context
            out of its window is cut.
    """

    format_1_defaults: ClassVar = {"max_question_length": 64}

    def __init__(
        self,
        tokenizer: Pretrained,
        max_length: PositiveInt = 384,
        overlap: NonNegativeInt | None = None,
        max_question_length: PositiveInt | None = None,
    ) -> None:
        self._tokenizer = Tokenizer(locate(tokenizer, with_weights=False))
        self._sizes = WindowSizes(max_length, _overlap(max_length, overlap), max_question_length)

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """A window must reach past its overlap."""
        length = settings["max_length"]
        overlap = _overlap(length, settings["overlap"])
        if length - overlap < _LEAST_ADVANCE:
            yield (
                f"max_length {length} leaves no room beside an overlap of {overlap}. "
                f"Make max_length at least {_LEAST_ADVANCE} more than overlap."
            )

    def __call__(self, context: list[str], question: list[str]) -> list[Windows]:
        return cut_windows(self._tokenizer, self._sizes, context, question)

    def audit(
        self, context: list[str], question: list[str], answers: list[list[Answer]] | None = None
    ) -> Iterator[Finding]:
        """Findings on how the texts' lengths fit the window."""
        windows = self(context, question)
        lengths = [len(each.context.ids) for each in windows]
        yield Finding(
            f"context tokens: median {np.median(lengths):,.0f}, most {max(lengths):,}; "
            f"{sum(map(len, windows)):,} windows"
        )
        yield Finding("needs several windows", [r for r, w in enumerate(windows) if len(w) > 1])
        asked = self._tokenizer.tokenize(text.strip() for text in question)
        longest = self._sizes.question_room(self._tokenizer.pair_layout)
        cut = [row for row, text in enumerate(question) if len(asked[text.strip()].ids) > longest]
        yield Finding(f"question cut to {longest} tokens", cut)
        spans = [[answer.span for answer in golds if answer.span] for golds in answers or ()]
        yield Finding(
            "no window holds a whole answer",
            [
                r
                for r, of in enumerate(spans)
                if of and not any(any(windows[r].labels(s)) for s in of)
            ],
        )

    def save(self, folder: Path) -> None:
        self._tokenizer.save(folder)


def _overlap(max_length: int, overlap: int | None) -> int:
    return min(128, max_length // 3) if overlap is None else overlap
