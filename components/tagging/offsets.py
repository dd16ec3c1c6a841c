"""Spans as annotation tools write them -> spans in Python's characters."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from components.tagging.spans import Span, WordEdges
from pipeline.errors import UserError


class _Written(NamedTuple):
    label: str
    start: int
    end: int
    quoted: str | None


def read_spans(entries: Any, text: str, edges: WordEdges) -> list[Span]:
    """The distinct spans in order, without white space at their ends.

    A browser counts an emoji as two characters, and a Windows line break as one. Offsets are read
    in that way where only then they give the spans' own `text`, or without that, whole words.
    """
    if not isinstance(entries, list):
        raise UserError(f"its spans must be a list, and are {entries!r:.60}.")
    written = [span for entry in entries for span in _written(entry)]
    for positions in _ways_to_count(text):
        moved = [_located(span, positions, text) for span in written]
        if all(span and _fits(span, text, edges) for span in moved):
            return _distinct([span for span in moved if span])
    spans = []
    for span in written:
        if not (found := _located(span, range(len(text) + 1), text)):
            raise UserError(
                f"the span {span.start}-{span.end} holds nothing of its text, which has "
                f"{len(text)} characters. Offsets count from 0, and `end` is past the last one."
            )
        if found.quoted and not _fits(found, text, edges):
            raise UserError(
                f"the span {span.start}-{span.end} says '{found.quoted[:60]}', and the text has "
                f"'{text[span.start : span.end][:60]}' there. Was the text edited since?"
            )
        spans.append(found)
    return _distinct(spans)


def _written(entry: Any) -> Iterator[_Written]:
    """Label Studio may give one span several labels."""
    fields = entry
    if isinstance(entry, list | tuple) and len(entry) == 3:
        fields = dict(zip(("start", "end", "label"), entry, strict=True))
    fields = fields if isinstance(fields, dict) else {}
    start, end = (fields.get(edge, fields.get(f"{edge}_offset")) for edge in ("start", "end"))
    labels = fields.get("label", fields.get("labels"))
    labels = labels if isinstance(labels, list) else [labels]
    has_labels = labels and all(isinstance(x, str | int) and str(x).strip() for x in labels)
    if not (type(start) is int and type(end) is int and has_labels):
        raise UserError(f"a span needs a `start`, an `end` and a `label`. Got {entry!r:.80}.")
    quoted = fields.get("text")
    for label in labels:
        yield _Written(str(label).strip(), start, end, quoted if isinstance(quoted, str) else None)


def _ways_to_count(text: str) -> Iterator[Sequence[int]]:
    """For each way, the place in `text` that each offset stands for."""
    yield range(len(text) + 1)
    for astral_width, return_width in ((2, 1), (1, 0), (2, 0)):
        widths = [astral_width if char > "\uffff" else 1 for char in text]
        for place in (at for at in range(len(text)) if text.startswith("\r\n", at)):
            widths[place] = return_width
        yield [*(place for place, width in enumerate(widths) for _ in range(width)), len(text)]


def _located(span: _Written, positions: Sequence[int], text: str) -> _Written | None:
    if not 0 <= span.start < span.end < len(positions):
        return None
    start, end = positions[span.start], positions[span.end]
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return span._replace(start=start, end=start + len(part.strip())) if part.strip() else None


def _fits(span: _Written, text: str, edges: WordEdges) -> bool:
    if not span.quoted:
        return edges.meet(span.start, span.end)
    spellings = (span.quoted, span.quoted.replace("\\n", "\n"))  # Label Studio escapes line breaks
    return text[span.start : span.end].split() in [spelling.split() for spelling in spellings]


def _distinct(spans: Sequence[_Written]) -> list[Span]:
    distinct = sorted({(span.start, span.end, span.label) for span in spans})
    return [Span(label=label, start=start, end=end) for start, end, label in distinct]
