"""Token scores -> answers with character offsets."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import PositiveInt

from components.encoders.layers.span_head import Logits
from components.qa.answers import trimmed
from components.qa.windows import Windows
from pipeline.contracts import Transform


class Span(TypedDict):
    """One candidate answer: `context[start:end] == answer`."""

    answer: str
    start: int
    end: int
    score: float
    raw_score: float | None


class Decoded(NamedTuple):
    """The decoder's columns. The first five are the best Span's fields."""

    answer: list[str]
    start: list[int]
    end: list[int]
    score: list[float]
    raw_score: list[float | None]
    margin: list[float | None]
    n_best: list[list[Span]]


_EMPTY = Span(answer="", start=0, end=0, score=0.0, raw_score=None)


class SpanDecoder(Transform):
    """Picks the best span of each context. An empty question or context gets an empty answer.

    `raw_score` is the sum of the start and end logits, and ranks spans across windows. `score` is
    the span's probability within its window, from 0 to 1. `margin` is `raw_score` less the lowest
    no-answer score of any window, and is what `no_answer_threshold` reads.

    Args:
        max_answer_length: The most tokens in an answer.
        n_best: The number of distinct spans in the output `n_best`.
    """

    def __init__(self, max_answer_length: PositiveInt = 50, n_best: PositiveInt = 5) -> None:
        self.max_answer_length = max_answer_length
        self.n_best = n_best

    def __call__(
        self, context: list[str], windows: list[Windows], logits: list[list[Logits]]
    ) -> Decoded:
        decoded = Decoded([], [], [], [], [], [], [])
        for text, cut, scores in zip(context, windows, logits, strict=True):
            # A reader that has added letters has cut the windows anew.
            spans = self._best_spans(text, getattr(scores, "windows", cut), scores)
            best = spans[0] if spans else _EMPTY
            decoded.answer.append(best["answer"])
            decoded.start.append(best["start"])
            decoded.end.append(best["end"])
            decoded.score.append(best["score"])
            decoded.raw_score.append(raw := best["raw_score"])
            # Most windows of a long context rightly say "not here", so the lowest one counts.
            no_answer = min((float(window[0].sum()) for window in scores), default=0.0)
            decoded.margin.append(None if raw is None else raw - no_answer)
            decoded.n_best.append(spans)
        return decoded

    def _best_spans(self, context: str, windows: Windows, logits: list[Logits]) -> list[Span]:
        spans = [
            span
            for number, scores in enumerate(logits)
            for span in self._window_spans(context, windows, number, scores.astype(np.float64))
        ]
        distinct: dict[tuple[int, int], Span] = {}
        for span in sorted(spans, key=lambda span: -(span["raw_score"] or 0.0)):
            distinct.setdefault((span["start"], span["end"]), span)
        return list(distinct.values())[: self.n_best]

    def _window_spans(
        self, context: str, windows: Windows, number: int, logits: np.ndarray
    ) -> Iterator[Span]:
        """A window's `n_best` distinct spans that hold more than whitespace."""
        offsets = windows.offsets(number)
        starts, ends = logits[windows.context_start :][: len(offsets)].T
        longest = min(self.max_answer_length, len(offsets))
        padded_ends = np.concatenate([ends, np.full(longest - 1, -np.inf)])
        # totals[first token, further tokens]
        totals = starts[:, None] + sliding_window_view(padded_ends, longest)
        log_normaliser = np.logaddexp.reduce(logits, axis=0).sum()
        seen: set[tuple[int, int]] = set()
        while len(seen) < self.n_best:
            first, further = divmod(int(totals.argmax()), longest)
            raw = float(totals[first, further])
            if raw == -np.inf:
                return
            totals[first, further] = -np.inf
            start, end = trimmed(context, int(offsets[first, 0]), int(offsets[first + further, 1]))
            if start < end and (start, end) not in seen:
                seen.add((start, end))
                score = min(1.0, float(np.exp(raw - log_normaliser)))
                yield Span(
                    answer=context[start:end], start=start, end=end, score=score, raw_score=raw
                )
