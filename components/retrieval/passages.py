"""Documents -> passages, and passages -> sentences."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import regex
from pydantic import Field, NonNegativeInt

_PARAGRAPH = regex.compile(r"\n[^\S\n]*\n")
_SENTENCE = regex.compile(r"""[.!?…]["'»”)\]]{0,3}\s++(?!\p{Ll})|[。！？]|\n[^\S\n]*\n""")
_ANYWHERE = [regex.compile(r"\n"), regex.compile(r"\s"), regex.compile(r"(?s).")]
_SENTENCE_LENGTHS = 40, 800

Span = tuple[int, int]


class Passage(NamedTuple):
    """`start` is its place in its document's text, in characters."""

    text: str
    document: str
    start: int


def passage_splitter(
    document: list[str],
    text: list[str],
    *,
    least: NonNegativeInt = 200,
    most: Annotated[int, Field(ge=100)] = 2500,
) -> list[list[Passage]]:
    """Cuts each document into its paragraphs.

    Args:
        least: In characters. A shorter paragraph, such as a heading, is joined to the next.
        most: A longer one is cut between its sentences.
    """
    boundaries = [_PARAGRAPH, _SENTENCE, *_ANYWHERE]
    return [
        [Passage(whole[a:b], name, a) for a, b in _cut(whole, boundaries, min(least, most), most)]
        for name, whole in zip(document, text, strict=True)
    ]


def sentences(text: str) -> list[str]:
    """Roughly: a very short one is joined to the next, which also covers most abbreviations."""
    return [text[a:b] for a, b in _cut(text, [_SENTENCE, *_ANYWHERE], *_SENTENCE_LENGTHS)]


def _cut(text: str, boundaries: Sequence[regex.Pattern[str]], least: int, most: int) -> list[Span]:
    """Spans without whitespace at their ends, which hold all the rest of the text."""

    def pieces(start: int, end: int, level: int, least: int) -> Iterator[Span]:
        edges = [start]
        for match in boundaries[level].finditer(text, start, end):
            if match.end() - edges[-1] >= least:
                edges.append(match.end())
        if len(edges) > 1 and end - edges[-1] < least and end - edges[-2] <= most:
            edges.pop()
        for first, last in zip(edges, [*edges[1:], end], strict=True):
            if last - first > most:
                yield from pieces(first, last, level + 1, most // 2)
            elif kept := (part := text[first:last]).strip():
                first += len(part) - len(part.lstrip())
                yield first, first + len(kept)

    return list(pieces(0, len(text), 0, least))
