"""A question and a context of any length -> overlapping model inputs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from components.encoders.sources import locate
from components.encoders.tokenizer import Encoding, Ints, PairLayout, Tokenizer, Tokens
from components.qa.answers import Answer
from pipeline.contracts import Finding, Pretrained, Transform

_LEAST_ADVANCE = 8  # special tokens, a question and one new context token


@dataclass(frozen=True, slots=True)
class Windows:
    """One question's windows, as places in its context's tokens, which other questions share.

    Window i holds up to `room` context tokens from `starts[i]`. An empty text has no windows.
    """

    question: Ints
    context: Tokens
    starts: range
    room: int
    layout: PairLayout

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


class QaWindows(Transform):
    """Cuts each context into overlapping windows that begin with the question.

    Args:
        tokenizer: The reader's encoder: a Hub name, a Hugging Face folder or an earlier run.
        max_length: The tokens in a window, question and special tokens included.
        overlap: The context tokens that neighbouring windows share. By default 128, or a third
            of a shorter window.
        max_question_length: A longer question is cut, and so is one that would crowd the context.
    """

    def __init__(
        self,
        tokenizer: Pretrained,
        max_length: PositiveInt = 384,
        overlap: NonNegativeInt | None = None,
        max_question_length: PositiveInt = 64,
    ) -> None:
        self._tokenizer = Tokenizer(locate(tokenizer, with_weights=False))
        self._layout = self._tokenizer.pair_layout
        self._overlap = _overlap(max_length, overlap)
        self._text_length = max_length - self._layout.special_count
        self._question_length = min(max_question_length, (self._text_length - self._overlap) // 2)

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
        """The windows of each question."""
        contexts = self._tokenizer.tokenize(context)
        questions = self._tokenizer.tokenize(text.strip() for text in question)
        return [
            self._cut(contexts[text], questions[asked.strip()].ids, is_blank=not text.strip())
            for text, asked in zip(context, question, strict=True)
        ]

    def audit(
        self, context: list[str], question: list[str], answers: list[list[Answer]] | None = None
    ) -> Iterator[Finding]:
        """Lengths against the window."""
        windows = self(context, question)
        lengths = [len(each.context.ids) for each in windows]
        yield Finding(
            f"context tokens: median {np.median(lengths):,.0f}, most {max(lengths):,}; "
            f"{sum(map(len, windows)):,} windows"
        )
        yield Finding("needs several windows", [r for r, w in enumerate(windows) if len(w) > 1])
        asked = self._tokenizer.tokenize(text.strip() for text in question)
        yield Finding(
            f"question cut to {self._question_length} tokens",
            [
                r
                for r, q in enumerate(question)
                if len(asked[q.strip()].ids) > self._question_length
            ],
        )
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
        """Write the tokenizer."""
        self._tokenizer.save(folder)

    def _cut(self, context: Tokens, question: Ints, is_blank: bool) -> Windows:
        question = question[: self._question_length]
        room = self._text_length - len(question)
        starts = range(0, max(1, len(context.ids) - self._overlap), room - self._overlap)
        is_empty = is_blank or not len(question) or not len(context.ids)
        return Windows(question, context, range(0) if is_empty else starts, room, self._layout)


def _overlap(max_length: int, overlap: int | None) -> int:
    return min(128, max_length // 3) if overlap is None else overlap
