"""Entity data that has an example in each row: the JSON and the tables of annotation tools."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from components.text.formats.excel import ExcelTable
from components.text.formats.json_files import JSON_SUFFIXES, json_values
from components.text.formats.parquet import ParquetTable
from components.text.formats.separated import SeparatedTable
from components.text.formats.written_lists import written_list
from pipeline.contracts.file_format import FileFormat, column_key, format_suffix
from pipeline.errors import UserError

log = logging.getLogger(__name__)

ROW_SUFFIXES = (*JSON_SUFFIXES, ".parquet", ".xlsx")
WORD_KEYS = ("tokens", "words")
TAG_KEYS = ("ner_tags", "tags", "ner", "labels", "label", "predicted_ner")
SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "ents")
_TEXT_KEYS = ("text", "data", "content", "sentence")
_BEGINS_LIST_OF_SPANS = re.compile(r"\s*\[\s*[]\[{(]").match
_ROWS_TO_TELL_BY = 50


class EntityRow(NamedTuple):
    """`line` is the row's line, or its number in a list. `fields` go by `column_key`."""

    line: int
    fields: dict[str, Any]

    def first(self, keys: Sequence[str]) -> Any:
        """The value of the first of those keys that it has."""
        return next((self.fields[key] for key in keys if self.fields.get(key) is not None), None)

    @property
    def text(self) -> str | None:
        """Its running text, if it has that."""
        return next((v for key in _TEXT_KEYS if isinstance(v := self.fields.get(key), str)), None)

    @property
    def tags(self) -> list[Any] | None:
        """One for each word, unless its entities are given as spans."""
        lists = (v for key in TAG_KEYS if isinstance(v := self.fields.get(key), list))
        plain = (tags for tags in lists if not any(isinstance(t, list | dict) for t in tags))
        return next(plain, None) if _are_words(self.first(WORD_KEYS)) else None


def has_rows(path: Path, encoding: str | None) -> bool:
    """Whether a file has an example in each row, and not a word on each line."""
    if format_suffix(path) in (".csv", ".tsv"):
        with suppress(UserError):  # it has no such header
            rows = islice(SeparatedTable(encoding).read(path, _TEXT_KEYS), _ROWS_TO_TELL_BY)
            return any(_BEGINS_LIST_OF_SPANS(cell) for row in rows for cell in row.cells)
    return format_suffix(path) in ROW_SUFFIXES


def entity_rows(path: Path, encoding: str | None) -> list[EntityRow]:
    """The examples, without those that their annotator rejected, skipped or has not reached."""
    read = _json_rows if format_suffix(path) in JSON_SUFFIXES else _table_rows
    finished, unfinished = [], []
    for place, fields in read(path, encoding):
        row = EntityRow(place, {column_key(name): value for name, value in fields.items()})
        if row.fields.get("_view_id") == "ner":
            raise UserError(
                f"{path}, row {place}: Prodigy's answers of yes or no each judge one span, and "
                "leave the others open. Complete them with its recipe `ner.silver-to-gold`."
            )
        task = _label_studio_task(path, row) if isinstance(row.fields.get("data"), dict) else row
        if task and task.fields.get("answer") not in ("reject", "ignore"):
            finished.append(task)
        else:
            unfinished.append(place)
    if unfinished:
        message = "%s: %d rejected, skipped or unfinished rows are left out. The first is row %d."
        log.warning(message, path, len(unfinished), unfinished[0])
    # Label Studio's flat exports have a row for each annotation of a task. The last one counts.
    by_task = {
        str(row.fields.get("id", place)) if "annotation_id" in row.fields else place: row
        for place, row in enumerate(finished)
    }
    return list(by_task.values())


def tagged_words(path: Path, row: EntityRow, names: Sequence[str] | None) -> list[tuple[str, str]]:
    """Each word with its tag. A tag that is a number, as Hugging Face's are, becomes its name."""
    place, words, tags = f"{path}, row {row.line}", row.first(WORD_KEYS), row.tags
    if tags is None:
        raise UserError(
            f"{place}: give a list of `tokens`, and one of their `ner_tags`. A file of character "
            "spans is for the config `ner`, and must have those in all its rows."
        )
    if len(words) != len(tags):
        raise UserError(f"{place}: {len(words)} tokens have {len(tags)} tags. Give one for each.")
    named = []
    for tag in tags:
        if isinstance(tag, str) and not tag.isdecimal():
            named.append(tag)
        elif not names:
            raise UserError(
                f"{place}: the tag {tag} needs a name. Give the names of all numbers from 0, as in "
                '--reader "tag_names=[O, B-PER, I-PER]".'
            )
        elif str(tag).isdecimal() and int(tag) < len(names):
            named.append(names[int(tag)])
        else:
            raise UserError(f"{place}: `tag_names` go from 0 to {len(names) - 1}, and lack {tag}.")
    return list(zip(words, named, strict=True))


def span_keys(rows: Sequence[EntityRow]) -> list[str]:
    """The keys that hold spans in some row. An annotation tool's user may choose their name."""
    keys = dict.fromkeys(
        key
        for row in rows
        for key, value in row.fields.items()
        if isinstance(value, list) and _are_spans(key, value)
    )
    return [key for key in keys if any(row.fields.get(key) for row in rows)] or list(keys)


def _are_spans(key: str, entries: list[Any]) -> bool:
    if key in SPAN_KEYS:  # unless they are the labels of the whole text
        return not (entries and _are_words(entries))
    return any(map(_is_span, entries))


def _is_span(entry: Any) -> bool:
    if isinstance(entry, dict):
        return "start" in entry and ("label" in entry or "labels" in entry)
    return isinstance(entry, list | tuple) and list(map(type, entry)) == [int, int, str]


def _are_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) for word in value)


def _json_rows(path: Path, encoding: str | None) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for line, value in json_values(path, encoding):
        is_list = isinstance(value, list)
        for number, row in enumerate(value if is_list else [value], 1):
            if not isinstance(row, dict):
                raise UserError(f'{path}, line {line}: write {{"text": ..., "spans": ...}}.')
            yield number if is_list else line, row


def _table_rows(path: Path, encoding: str | None) -> Iterator[tuple[int, Mapping[str, Any]]]:
    formats: dict[str, type[FileFormat]] = {".parquet": ParquetTable, ".xlsx": ExcelTable}
    table = formats.get(format_suffix(path), SeparatedTable)(encoding)
    for row in table.read(path, (*_TEXT_KEYS, *WORD_KEYS)):
        fields = dict(zip(row.names, row.cells, strict=False))
        for name, cell in fields.items():
            if isinstance(cell, str) and column_key(name) not in _TEXT_KEYS:
                items = written_list(cell)
                fields[name] = (cell.strip() or None) if items is None else items
        yield int(row.place.rpartition(" ")[2]), fields


def _label_studio_task(path: Path, row: EntityRow) -> EntityRow | None:
    """The task's text with the spans of its ground truth, or else of its last annotation."""
    texts = [value for value in row.fields["data"].values() if isinstance(value, str)]
    text = row.fields["data"].get("text", texts[0] if len(texts) == 1 else None)
    try:
        annotations = row.first(("annotations", "completions")) or ()
        done = [entry for entry in annotations if not entry.get("was_cancelled")]
        done.sort(key=lambda entry: bool(entry.get("ground_truth")))
        results = done[-1]["result"] if done else ()
        spans = [result["value"] for result in results if _is_span(result.get("value"))]
    except (AttributeError, KeyError, TypeError) as error:
        raise UserError(f"{path}, row {row.line} is no task as Label Studio exports it.") from error
    return EntityRow(row.line, {"text": text, "spans": spans}) if done else None
