"""Texts -> paragraphs and sentences of bounded length."""

from collections.abc import Iterator, Sequence

import regex

BLANK_LINE = regex.compile(r"\n[^\S\n]*\n")
_SENTENCE = regex.compile(r"""[.!?…]["'»”)\]]{0,3}\s++(?!\p{Ll})|[。！？]|\n[^\S\n]*\n""")
_ANYWHERE = [regex.compile(r"\n"), regex.compile(r"\s"), regex.compile(r"(?s).")]
_LONGEST_SENTENCE = 800

Span = tuple[int, int]


def paragraph_spans(text: str, least: int, most: int) -> list[Span]:
    """A short paragraph is joined to the next, and a long one is cut between its sentences."""
    return _cut(text, [BLANK_LINE, _SENTENCE, *_ANYWHERE], min(least, most), most)


def sentences(text: str, least: int = 40) -> list[str]:
    """Roughly: one under `least` characters is joined to the next, as for an abbreviation."""
    return [text[a:b] for a, b in _cut(text, [_SENTENCE, *_ANYWHERE], least, _LONGEST_SENTENCE)]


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
