"""Gold answers, and finding them in their context."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex

from components.text.tokenizers import WORD_LETTER

_IS_WORD_LETTER = regex.compile(WORD_LETTER, regex.V1).match


class Answer(NamedTuple):
    """`text` is the file's own, and is what gets scored. `span` is None if it can't be located."""

    text: str
    span: tuple[int, int] | None


def is_at(context: str, text: str, start: int | None) -> bool:
    """Whether the file's offset is right."""
    return start is not None and start >= 0 and context.startswith(text, start)


def locate(context: str, text: str, start: int | None) -> Answer:
    """The answer at `start`, or else its occurrence nearest to there.

    First tries other ways to count `start`. Then looks for the text as it is, in any case and
    spacing, and without the punctuation at its ends.
    An occurrence as whole words beats any inside a word.
    """
    if not text.strip():
        return Answer(text, None)
    if start is not None and is_at(context, text, start):
        return Answer(text, trimmed(context, start, start + len(text)))
    for position in _in_other_units(context, start or 0):
        if found := regex.compile(_loose(text)).match(context, position):
            return Answer(text, found.span())
    letters = [match.start() for match in regex.finditer(r"[\p{L}\p{N}]", text)]
    bare = text[letters[0] : letters[-1] + 1] if letters else text
    for as_words in (True, False):
        for pattern in (regex.escape(text.strip()), _loose(text), _loose(bare)):
            spans = [match.span() for match in regex.finditer(pattern, context, overlapped=True)]
            spans = [span for span in spans if not as_words or _stands_alone(context, span)]
            if spans:
                return Answer(text, min(spans, key=lambda span: abs(span[0] - (start or 0))))
    return Answer(text, None)


def splits_a_word(context: str, edge: int) -> bool:
    """Whether the place `edge` lies between two letters of one word."""
    return edge > 0 and all(_IS_WORD_LETTER(context, place) for place in (edge - 1, edge))


def _stands_alone(context: str, span: tuple[int, int]) -> bool:
    start, end = span
    return not (_IS_WORD_LETTER(context, end) or (start and _IS_WORD_LETTER(context, start - 1)))


def _in_other_units(context: str, offset: int) -> Iterator[int]:
    """Where `offset` points if its tool counted otherwise than by code points.

    A browser takes CR LF for one character and an emoji for two. Some programs count UTF-8 bytes.
    """
    if offset <= 0:
        return
    codes = np.frombuffer(context.encode("utf-32-le", "surrogatepass"), "<u4")
    is_dropped = (codes == ord("\r")) & (np.roll(codes, -1) == ord("\n"))
    in_utf16 = 1 + (codes > 0xFFFF)
    in_utf8 = in_utf16 + (codes > 0x7F) + (codes > 0x7FF)
    for widths in (1 - is_dropped, in_utf16 - is_dropped, in_utf16, in_utf8):
        position = int(np.searchsorted(np.cumsum(widths), offset, "right"))
        if position != offset and widths[:position].sum() == offset:
            yield position


def trimmed(context: str, start: int, end: int) -> tuple[int, int]:
    """The span without whitespace at its ends."""
    text = context[start:end]
    start += len(text) - len(text.lstrip())
    return start, start + len(text.strip())


def _loose(text: str) -> str:
    words = r"\s+".join(map(regex.escape, text.split()))
    return f"(?i:{words})"
