"""Gold answers, and finding them in their context."""

import re
from typing import NamedTuple

# A letter that continues a word. Thai, Lao, Japanese and Chinese have no spaces to tell by.
_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff]"


class Answer(NamedTuple):
    """`text` is the file's own, and is what gets scored. `span` is None if it can't be located."""

    text: str
    span: tuple[int, int] | None


def is_at(context: str, text: str, start: int | None) -> bool:
    """Whether the file's offset is right."""
    return start is not None and start >= 0 and context.startswith(text, start)


def locate(context: str, text: str, start: int | None) -> Answer:
    """The answer at `start`, or else its occurrence nearest to there.

    Tries the text as it is, then in any case and spacing, then without the punctuation at its ends.
    An occurrence as whole words beats any inside a word.
    """
    if not text.strip():
        return Answer(text, None)
    if start is not None and is_at(context, text, start):
        return Answer(text, trimmed(context, start, start + len(text)))
    letters = [match.start() for match in re.finditer(r"[^\W_]", text)]
    bare = text[letters[0] : letters[-1] + 1] if letters else text
    patterns = [re.escape(text.strip()), _loose(text), _loose(bare)]
    for frame in (f"(?<!{_LETTER})(?:{{}})(?!{_LETTER})", "{}"):
        for pattern in patterns:
            if spans := [match.span() for match in re.finditer(frame.format(pattern), context)]:
                return Answer(text, min(spans, key=lambda span: abs(span[0] - (start or 0))))
    return Answer(text, None)


def splits_a_word(context: str, edge: int) -> bool:
    """Whether the place `edge` lies between two letters of one word."""
    return bool(re.fullmatch(_LETTER * 2, context[max(0, edge - 1) : edge + 1]))


def trimmed(context: str, start: int, end: int) -> tuple[int, int]:
    """The span without whitespace at its ends."""
    text = context[start:end]
    start += len(text) - len(text.lstrip())
    return start, start + len(text.strip())


def _loose(text: str) -> str:
    words = r"\s+".join(map(re.escape, text.split()))
    return f"(?i:{words})"
