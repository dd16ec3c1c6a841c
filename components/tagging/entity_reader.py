"""The reader for entities as spans of raw text."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from components.tagging.entity_rows import EntityRow, entity_rows, has_rows, span_keys
from components.tagging.iob_reader import IobReader
from components.tagging.offsets import read_spans
from components.tagging.sentences import Block
from components.tagging.spans import Span, TextOrWords, WordEdges, as_string, entity_tokenizer
from components.text.formats.files import TextEncoding
from components.text.groups import sentence_group
from components.text.labels import commonest_case
from pipeline.contracts import Columns, Finding, Marked, Reader, Record
from pipeline.contracts.file_format import column_key
from pipeline.errors import UserError, choices

log = logging.getLogger(__name__)

INSIDE_A_WORD = "a span begins or ends inside a word"
OVERLAPPING = "two spans overlap"
NOT_AS_IN_TEXT = "its text is spelt otherwise than its words, which are read in its place"

_TEXT_COMMENT = re.compile(r"#\s*text\s*=\s*(.*)", re.DOTALL)


class EntityReader(IobReader):
    """Texts with their entities as character spans, from all that `iob_reader` takes and more.

    It also reads the spans that doccano, Label Studio, Prodigy and `predict` write. `text` is the
    raw text where the data has that, as in a comment `# text = ...`, and else the list of words.

    Args:
        raw_text: False gives the file's own words wherever it has them, as papers score taggers.
        span_column: The key or the column that holds the spans, if a row has several such.
    """

    columns = ("text", "spans")

    def __init__(
        self,
        word_column: PositiveInt | None = None,
        tag_column: PositiveInt | None = None,
        encoding: TextEncoding | None = None,
        tag_names: list[str] | Path | None = None,
        raw_text: bool = True,
        span_column: str | None = None,
    ) -> None:
        super().__init__(word_column, tag_column, encoding, tag_names)
        self._raw_text, self._span_column = raw_text, span_column

    def records(self, file: Path) -> list[Record]:
        """One for each text."""
        rows = entity_rows(file, self.encoding) if has_rows(file, self.encoding) else []
        if rows and all(row.tags is None for row in rows):
            records = list(_of_span_rows(file, rows, self._span_keys(file, rows)))
        else:
            records = [self._of_tagged(record) for record in super().records(file)]
        usual = commonest_case(s["label"] for r in records for s in r.values["spans"] or ())
        flaws = Counter[str]()
        for number, record in enumerate(records):
            for span in record.values["spans"] or ():
                span["label"] = usual[span["label"]]
            flaws += (found := _flaws(record.values["text"], record.values["spans"] or ()))
            records[number] = record._replace(notes=[*record.notes, *found])
        if flaws:
            log.warning(
                "%s: %d spans begin or end inside a word, and %d overlap an earlier one. A tagger "
                "can't predict such spans, and they count as missed.",
                *(file, flaws[INSIDE_A_WORD], flaws[OVERLAPPING]),
            )
        return records

    def audit(self, records: Sequence[Record]) -> Iterator[Finding]:
        """The number of entities of each kind."""
        counts = Counter(s["label"] for record in records for s in record.values["spans"] or ())
        yield Finding(
            ", ".join(f"{kind} {n:,}" for kind, n in counts.most_common(20)) or "no spans"
        )

    def write_predictions(self, stem: Path, records: Sequence[Record], outputs: Columns) -> Path:
        """JSON Lines of each text with its outputs, which this reader reads."""
        texts = [as_string(record.values["text"]) for record in records]
        return Reader.write_predictions(self, stem, records, {"text": texts} | outputs)

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str | Marked]:
        """The text with its gold and its predicted entities marked, and the wrong ones listed."""
        text = as_string(record.values["text"])
        gold, predicted = (
            {(span["start"], span["end"], span["label"]) for span in spans or ()}
            for spans in (record.values["spans"], outputs.get("entities"))
        )
        marked = Marked(text, *(sorted(span[:2] for span in side) for side in (gold, predicted)))
        errors = {"missed": gold - predicted, "wrong": predicted - gold}
        return {"text": marked} | {
            name: "\n".join(f"{text[start:end]}: {label}" for start, end, label in sorted(spans))
            for name, spans in errors.items()
            if spans
        }

    def _span_keys(self, file: Path, rows: Sequence[EntityRow]) -> list[str]:
        """Rows from several tools may differ in it. Two in one row may be gold and predictions."""
        keys = span_keys(rows)
        if self._span_column:
            if (key := column_key(self._span_column)) not in keys:
                raise UserError(f"{file} has no spans in '{key}'. {choices(key, keys)}")
            return [key]
        for row in rows:
            if len(rivals := [key for key in keys if isinstance(row.fields.get(key), list)]) > 1:
                raise UserError(
                    f"{file}, row {row.line} has spans in both '{rivals[0]}' and '{rivals[1]}'. "
                    f"Name the right ones, as by --columns span={rivals[0]}."
                )
        return keys

    def _of_tagged(self, record: Record) -> Record:
        words, notes = record.values["words"], list(record.notes)
        text: TextOrWords = words
        if self._raw_text and (raw := _raw_text(record.values["block"])):
            if "".join(raw.split()) == "".join(words):
                text = raw
            else:
                notes.append(NOT_AS_IN_TEXT)
        spans = WordEdges(as_string(text), words).spans(record.values["ner"])
        return record._replace(values={"text": text, "spans": spans}, notes=notes)


def _raw_text(block: Block) -> str | None:
    comments = (_TEXT_COMMENT.fullmatch(cells[0]) for cells in block.lines if len(cells) == 1)
    return next((found[1] for found in reversed(list(comments)) if found), None)


def _of_span_rows(file: Path, rows: Sequence[EntityRow], keys: Sequence[str]) -> Iterator[Record]:
    """Tools leave the key out where a text has no entity. If no row has it, none is labelled."""
    for row in rows:
        try:
            if (text := row.text) is None:
                raise UserError(
                    "give a `text` with its `spans`, or a list of `tokens` with their `ner_tags`. "
                    f"It has {', '.join(list(row.fields)[:20])}."
                )
            [words] = entity_tokenizer([text])
            entries = row.first(keys) or []
            spans = read_spans(entries, text, WordEdges(text, words)) if keys else None
        except UserError as error:
            raise UserError(f"{file}, row {row.line}: {error}") from error
        if words:
            values = {"text": text, "spans": spans}
            yield Record(f"{file.name}:{row.line}", sentence_group(words), values, text=text)


def _flaws(text: TextOrWords, spans: Sequence[Span]) -> Counter[str]:
    """The spans, which are in order, that no tags on `entity_tokenizer`'s words can give."""
    if not spans:
        return Counter()
    edges = WordEdges(as_string(text), entity_tokenizer([text])[0])
    reaches = accumulate((span["end"] for span in spans), max)
    counts = {
        INSIDE_A_WORD: sum(not edges.meet(span["start"], span["end"]) for span in spans),
        OVERLAPPING: sum(s["start"] < reach for s, reach in zip(spans[1:], reaches, strict=False)),
    }
    return +Counter(counts)
