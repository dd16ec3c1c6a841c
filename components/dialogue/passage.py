"""The utterances that the encoder reads, and spans of them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from components.dialogue.dialogues import Utterance
from components.encoders.transformer.tokenizer import Tokens
from components.text.tokenizers import WORD_LETTER

Tokenize = Callable[[str], Tokens]
Indices = NDArray[np.int64]

MAX_VALUE_TOKENS = 40

_WITHIN_NUMBER = r"(?<=\d)[.:]\d|(?<=\d[.:])\d"
_EDGE = regex.compile(f"(?!{_WITHIN_NUMBER})(?:(?<!{WORD_LETTER})|(?!{WORD_LETTER}))", regex.V1)


class Span(NamedTuple):
    """The characters of one utterance of a Passage."""

    utterance: int
    start: int
    end: int


class Passage:
    """Some utterances as one run of tokens, each after its speaker's name.

    Attributes:
        last: The positions of the last utterance in `ids`, with that name.
    """

    def __init__(self, utterances: Sequence[Utterance], tokenize: Tokenize) -> None:
        self.utterances = utterances
        parts = [tokenize(t) for u in utterances for t in (f" {u.speaker.lower()}:", f" {u.text}")]
        self.ids = np.concatenate([part.ids for part in parts])
        edges = np.cumsum([0, *(len(part.ids) for part in parts)])
        self.last = np.arange(edges[-3], edges[-1])
        self._tokens = [
            (int(edges[2 * number + 1]) + place, _trimmed(utterances, number, start - 1, end - 1))
            for number, part in enumerate(parts[1::2])
            for place, (start, end) in enumerate(part.offsets.tolist())
        ]

    def excerpt(self, speaker: str | None = None) -> "Excerpt":
        """The tokens that a value may be taken from: one speaker's, or all."""
        tokens = [
            (position, span)
            for position, span in self._tokens
            if span.start < span.end and speaker in (None, self.utterances[span.utterance].speaker)
        ]
        positions = np.array([position for position, _ in tokens], np.int64)
        return Excerpt(self.utterances, positions, [span for _, span in tokens])


class Excerpt:
    """Tokens of a Passage: where they are in its `ids`, and in its utterances."""

    def __init__(
        self, utterances: Sequence[Utterance], positions: Indices, spans: list[Span]
    ) -> None:
        self._utterances, self.positions, self._spans = utterances, positions, spans

    def __len__(self) -> int:
        return len(self._spans)

    def find(self, wordings: Sequence[str]) -> tuple[int, int] | None:
        """The first and last token of the longest wording in the latest utterance that has one."""
        for number in sorted({span.utterance for span in self._spans}, reverse=True):
            if found := occurrence(self._utterances[number].text, wordings):
                tokens = [
                    token
                    for token, span in enumerate(self._spans)
                    if span.utterance == number and span.start < found[1] and span.end > found[0]
                ]
                if tokens:
                    return tokens[0], tokens[-1]
        return None

    def best(self, scores: NDArray[np.float32]) -> str:
        """The likeliest whole words of one utterance, by the tokens' scores as start and end."""
        totals = np.where(self._is_value, scores[:, None, 0] + scores[self._lasts, 1], -np.inf)
        first, further = np.unravel_index(totals.argmax(), totals.shape)
        start, end = self._spans[first], self._spans[self._lasts[first, further]]
        return self._utterances[start.utterance].text[start.start : end.end]

    @cached_property
    def _lasts(self) -> Indices:
        """[first token, further tokens]: the last token."""
        lasts: Indices = np.arange(len(self))[:, None] + np.arange(MAX_VALUE_TOKENS)
        return lasts.clip(max=len(self) - 1)

    @cached_property
    def _is_value(self) -> NDArray[np.bool_]:
        numbers = np.array([span.utterance for span in self._spans])
        opens, closes = np.array(
            [
                [bool(_EDGE.match(self._utterances[number].text, edge)) for edge in edges]
                for number, *edges in self._spans
            ]
        ).T
        is_value: NDArray[np.bool_] = numbers[:, None] == numbers[self._lasts]
        is_value &= opens[:, None] & closes[self._lasts]
        return is_value


def occurrence(text: str, wordings: Sequence[str]) -> tuple[int, int] | None:
    """Where the longest of `wordings` stands in `text` as whole words, in any letter case."""
    lower = _lower(text)
    for wording in sorted(wordings, key=len, reverse=True):
        wanted = _lower(wording.strip())
        start = lower.find(wanted) if wanted else -1
        while start >= 0:
            if _EDGE.match(text, start) and _EDGE.match(text, start + len(wanted)):
                return start, start + len(wanted)
            start = lower.find(wanted, start + 1)
    return None


def _lower(text: str) -> str:
    """With plain spaces, and of the same length: İ alone would become two code points."""
    return re.sub(r"\s", " ", text.replace("İ", "i")).lower()


def _trimmed(utterances: Sequence[Utterance], number: int, start: int, end: int) -> Span:
    """Some tokenizers count the space ahead of a word as part of it."""
    start = max(start, 0)
    text = utterances[number].text[start:end]
    return Span(number, start + len(text) - len(text.lstrip()), start + len(text.rstrip()))
