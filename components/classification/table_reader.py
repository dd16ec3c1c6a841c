"""The reader for labelled texts in a table."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from components.classification.label_column import (
    Label,
    LabelColumn,
    LabelType,
    in_commonest_case,
    summary_rows,
)
from components.classification.table_rows import (
    NamedRow,
    fasttext_rows,
    is_fasttext,
    json_rows,
    parquet_rows,
    under_header,
)
from components.text.formats.excel import sheet_rows
from components.text.formats.files import TextEncoding, TextFileReader, visible_files
from components.text.formats.headers import (
    filled_width,
    header_place,
    is_header,
    refuse_data_as_titles,
)
from components.text.formats.json_files import JSON_SUFFIXES
from components.text.formats.tables import Row, read_rows
from components.text.groups import text_group
from components.text.labels import LabelSet, each_label, numbered_names
from pipeline.contracts import Finding, Record
from pipeline.contracts.file_format import column_key, format_suffix
from pipeline.errors import UserError, choices

log = logging.getLogger(__name__)

NO_LABEL = "no label"
NO_LABEL_APPLIES = "has none of the labels"
NO_SECOND_TEXT = "one of its two texts is empty"
RESPELT = "label put in its commonest letter case"

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", *JSON_SUFFIXES)
_UNNAMED = "column "
_IS_ID = re.compile(r"id|idx|index|unnamed:.*").fullmatch
_MAY_BE_ID = re.compile(r".*(id|_no|number|key)").fullmatch
_SECOND_TEXT_NAMES = ("second_text", "text_pair", "text_b", "text_2", "text2")

Column = str | PositiveInt
"""Its name, or its number from 1."""


class TableReader(TextFileReader):
    """A table with a text, or two, and a label in each row.

    It is a CSV, TSV, Excel, Parquet, JSON Lines or fastText file, or a folder of such shards.
    Labels are text, and are read as written; `NA` is one. A row without a label is neither trained
    on nor scored, and one without a text, such as a total, is left out. Repeated texts are one
    group. With two texts, `text` holds the pair.

    Args:
        text_column: Its name in the header, in any letter case; or its number, from 1.
        label_column: By default `label`, or else the only other column. In a valid or test set,
            the column that the training data's labels were in, or else `label`.
        second_text_column: For pairs. By default `second_text`, `text_pair`, `text_b` or `text2`,
            if the table has one. False for none.
        header: Whether the table has a row of names. By default it has, unless all its columns are
            given by number.
        sheet: The sheet of an Excel file. By default the one that has the text's column.
        label_type: One `class` for each text, a `list` of them, or a `number`. By default lists if
            any cell is one, and else classes; a column that looks like neither is refused. Valid
            and test sets follow the training data in this and the next two settings.
        label_separator: What stands between the labels of one cell. An empty cell then says that
            none of them applies.
        label_names: For labels that are numbered from 0: their names, or a file with one on a line.
    """

    format_1_defaults: ClassVar = {"label_type": "class"}

    columns = ("text", "label")
    per_file_settings = ("encoding", "sheet")

    def __init__(
        self,
        text_column: Column = "text",
        label_column: Column | None = None,
        second_text_column: Column | Literal[False] | None = None,
        header: bool | None = None,
        encoding: TextEncoding | None = None,
        sheet: str | None = None,
        label_type: LabelType | None = None,
        label_separator: Annotated[str, Field(min_length=1)] | None = None,
        label_names: list[str] | Path | None = None,
    ) -> None:
        super().__init__(encoding)
        self._labels = LabelColumn(label_type, label_separator, numbered_names(label_names))
        self._sheet = sheet
        self._header, self._has_pairs = header, second_text_column is not False
        chosen = (text_column, second_text_column, label_column)
        parameters = ("text_column", "second_text_column", "label_column")
        self._given = {key: value for key, value in zip(parameters, chosen, strict=True) if value}

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """Without a header, columns have no names. Only lists have a separator."""
        if settings["label_separator"] and settings["label_type"] not in (None, "list"):
            yield f"a {settings['label_type']} has no `label_separator`. Remove one of the two."
        named = [
            key for key, value in settings.items() if "column" in key and isinstance(value, str)
        ]
        if settings["header"] is False and named:
            yield f"a table without a header has no names. Give `{named[0]}` as a number, from 1."

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each row that has a text. Its id is its line."""
        names, rows = self._shards(path) if path.is_dir() else self._table(path)
        if not rows:
            return
        *text_columns, label_column = self._chosen(path, names, rows)
        self.layout = {
            "label_column": label_column,
            "has_pairs": len(text_columns) > 1,
            "input_columns": {"text": _input_columns(text_columns)},
        }
        if self.training_layout.get("has_pairs") not in (None, self.layout["has_pairs"]):
            kinds = (
                ("single texts", "pairs") if self.layout["has_pairs"] else ("pairs", "single texts")
            )
            raise UserError(
                "{}: the training data has {}, and this file has {}. Name the reader's "
                "`second_text_column`, or set it to false.".format(path, *kinds)
            )
        textless = [row.id for row in rows if not any(map(row.cells.get, text_columns))]
        if textless:
            message = "%s: %d rows have no text, and are left out. The first is row %s."
            log.warning(message, path, len(textless), textless[0])
        rows = [row for row in rows if any(map(row.cells.get, text_columns))]
        written = self._read_labels(path, rows, label_column)
        if count := summary_rows([str(row.cells.get(text_columns[0])) for row in rows], written):
            message = "%s: the rows from %s on sum up the others, and are left out."
            log.warning(message, path, rows[-count].id)
            del rows[-count:], written[-count:]
        for row, label, usual in zip(rows, written, in_commonest_case(written), strict=True):
            texts = [cell for c in text_columns if isinstance(cell := row.cells.get(c, ""), str)]
            if len(texts) < len(text_columns):
                raise UserError(f"{path}, row {row.id}: give one text in a column, not several.")
            notes = {
                NO_LABEL: label is None,
                NO_LABEL_APPLIES: label == [],
                NO_SECOND_TEXT: not all(texts),
                RESPELT: usual != label,
            }
            yield Record(
                row.id,
                text_group("\0".join(texts)),
                {
                    "text": tuple(texts) if texts[1:] else texts[0],
                    "label": LabelSet(sorted(set(usual))) if isinstance(usual, list) else usual,
                },
                [note for note, holds in notes.items() if holds],
                text="\n".join(texts),
            )

    def audit(self, records: Sequence[Record]) -> Iterator[Finding]:
        """The labels' sizes or their range, and texts that are labelled in several ways."""
        labels = [record.values["label"] for record in records]
        if numbers := [label for label in labels if isinstance(label, float)]:
            yield Finding(f"labels from {min(numbers):g} to {max(numbers):g}")
        elif sizes := Counter(each_label(labels)).most_common():
            ends = (f"'{label}' {count:,}" for label, count in (sizes[0], sizes[-1]))
            yield Finding("{} labels, from {} to {}".format(len(sizes), *ends))
        kinds = Counter(group for group, _ in {(r.group, str(r.values["label"])) for r in records})
        yield Finding(
            "same text, another label", [n for n, r in enumerate(records) if kinds[r.group] > 1]
        )

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str]:
        shown = {**record.values, "predicted": outputs.get("predicted")}
        return {name: str(value) for name, value in shown.items() if value is not None}

    def _read_labels(self, path: Path, rows: Sequence[NamedRow], column: str) -> list[Label]:
        cells = {row.id: row.cells.get(column, "") for row in rows}
        settings = {k: v or self.training_layout.get(k) for k, v in vars(self._labels).items()}
        labels = LabelColumn(**settings).settled(path, cells)
        self.layout = {**self.layout, **vars(labels)}
        return labels.read(path, cells)

    def _shards(self, folder: Path) -> tuple[list[str], list[NamedRow]]:
        """The tables in a folder as one. Each row's id begins with its file's name."""
        files = [file for file in visible_files(folder) if format_suffix(file) in _TABLE_SUFFIXES]
        if not files:
            raise UserError(
                f"{folder} holds no table: no file ends in {', '.join(_TABLE_SUFFIXES)}."
            )
        columns: list[str] = []
        joined: list[NamedRow] = []
        for file in files:
            names, rows = self._table(file)
            columns = columns or names
            if rows and set(names) - {""} != set(columns) - {""}:
                raise UserError(
                    f"{file} has other columns than the tables before it in {folder}: "
                    f"{', '.join(names[:20])}. Move it out, or name each file as a set."
                )
            joined += [NamedRow(f"{file.relative_to(folder)}:{row.id}", row.cells) for row in rows]
        return columns, joined

    def _table(self, path: Path) -> tuple[list[str], list[NamedRow]]:
        """The columns' names in order, and the rows."""
        suffix = format_suffix(path)
        headings = [column_key(name) for name in self._given.values() if isinstance(name, str)]
        if suffix == ".xlsx":
            return self._grid(path, sheet_rows(path, self._sheet, headings[:1]), headings)
        if suffix == ".parquet":
            named = list(parquet_rows(path))
        elif suffix in JSON_SUFFIXES:
            named = list(json_rows(path, self.encoding))
        elif is_fasttext(path, self.encoding):
            named = list(fasttext_rows(path, self.encoding))
        else:
            is_heading = (lambda cell: column_key(cell) == headings[0]) if headings else None
            return self._grid(path, read_rows(path, self.encoding, is_heading), headings)
        return list(dict.fromkeys(name for row in named for name in row.cells)), named

    def _grid(
        self, path: Path, rows: list[Row], headings: Sequence[str]
    ) -> tuple[list[str], list[NamedRow]]:
        """The same for rows of cells, among which the header is still to be found."""
        if not rows:
            return [], []
        if not (headings or self._header):
            self._refuse_likely_header(path, rows)
            width = filled_width(rows[0].cells)
            names = [f"{_UNNAMED}{number + 1}" for number in range(max(width, *self._numbers()))]
            return names, list(under_header(path, names, rows))
        place = header_place(rows, headings[:1]) if headings else 0
        if place is None:
            parameter = next(key for key, name in self._given.items() if isinstance(name, str))
            likeliest = max((row.cells for row in rows[:3]), key=len)
            raise _missing(path, headings[0], parameter, list(map(column_key, likeliest)))
        names = list(map(column_key, rows[place].cells))
        body = [row for row in rows[place + 1 :] if not is_header(row, names)]
        if not self._header:
            refuse_data_as_titles(path, rows[:place], rows[place], body)
        return names, list(under_header(path, names, body))

    def _numbers(self) -> list[int]:
        return [column for column in self._given.values() if isinstance(column, int)]

    def _refuse_likely_header(self, path: Path, rows: Sequence[Row]) -> None:
        """A header that is read as data would add a class. Its label is then the only lone one."""
        places = [self._given["label_column"]] if "label_column" in self._given else range(1, 3)
        for place in (int(place) - 1 for place in places):
            cells = [row.cells[place] for row in rows if place < len(row.cells)]
            lone = [cell for cell, count in Counter(cells).items() if count == 1]
            is_suspect = cells and (lone == cells[:1] or column_key(cells[0]) in self.columns)
            if is_suspect and self._header is None:
                raise UserError(
                    f"{path}, line {rows[0].line}: '{cells[0][:40]}' may be a column's name or an "
                    "example's. Set the reader's `header` to true or false."
                )

    def _chosen(self, path: Path, names: list[str], rows: Sequence[NamedRow]) -> list[str]:
        """The columns of the one or two texts, and then that of the label, which may be absent."""
        chosen = {}
        for parameter, column in self._given.items():
            name = (
                column_key(column) if isinstance(column, str) else "".join(names[column - 1 :][:1])
            )
            if not (name and name in names):
                raise _missing(path, str(column), parameter, names)
            if isinstance(column, int) and str(column) in names and name != str(column):
                raise UserError(
                    f"{path}: {column} may be a column's name, or its place counted from 1. Give "
                    "the columns names that are not numbers."
                )
            chosen[parameter] = name
        if len(set(chosen.values())) < len(chosen):
            raise UserError(f"{path}: one column is given for two of {', '.join(chosen)}.")
        others = [name for name in names if name and name not in chosen.values()]
        seconds = [name for name in _SECOND_TEXT_NAMES if name in others and self._has_pairs]
        second = chosen.get("second_text_column", next(iter(seconds), None))
        texts = [chosen["text_column"], *filter(None, [second])]
        trained_on = self.training_layout.get("label_column")
        if "label_column" in chosen:
            return [*texts, chosen["label_column"]]
        if trained_on or "label" in others:  # no other column is taken for labels in a test
            return [*texts, trained_on if trained_on in others else "label"]
        others = [name for name in others if name != second and not _holds_ids(name, rows)]
        if len(others) > 1:
            raise _missing(path, "label", "label_column", others)
        if others:
            log.info("%s: the labels are read from the column '%s'.", path, others[0])
        return [*texts, next(iter(others), "label")]


def _input_columns(text_columns: Sequence[str]) -> dict[str, str]:
    """For `predict`, whose tables need a header even if this one had none."""
    parts = zip(("text", "second_text"), text_columns, strict=False)
    return {part: part if name.startswith(_UNNAMED) else name for part, name in parts}


def _holds_ids(name: str, rows: Sequence[NamedRow]) -> bool:
    """`ticket_id` is an id, while `intent_id` is a label."""
    return bool(
        _IS_ID(name)
        or (_MAY_BE_ID(name) and len({str(r.cells.get(name)) for r in rows}) == len(rows))
    )


def _missing(path: Path, name: str, parameter: str, names: Sequence[str]) -> UserError:
    return UserError(
        f"{path} has no column '{name}'. {choices(name, [n[:30] for n in names[:20] if n])} "
        f"Set the reader's `{parameter}` to a name in the header, as by --columns "
        f"{parameter.removesuffix('_column')}=NAME. Without a header, set `text_column` and "
        "`label_column` to numbers, from 1."
    )
