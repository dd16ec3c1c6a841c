"""A table in any of its formats -> rows of cells by column name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from components.text.formats.files import read_lines
from components.text.formats.headers import filled_width, require_width
from components.text.formats.json_files import json_values
from components.text.formats.parquet import ParquetTable
from components.text.formats.tables import Row
from pipeline.contracts.file_format import cell_text, column_key
from pipeline.errors import UserError

FASTTEXT_LABEL = "__label__"

Cell = str | list[Any] | dict[str, Any]
"""Text, unless the format has lists and objects."""


class Null(str):
    """The empty text that a format with types gives for a missing value."""


class NamedRow(NamedTuple):
    """`id` is the row's line. `cells` go by `column_key`."""

    id: str
    cells: dict[str, Cell]


def under_header(path: Path, names: Sequence[str], rows: Sequence[Row]) -> Iterator[NamedRow]:
    """The rows of a CSV, a TSV or a sheet, whose columns have these `names`."""
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UserError(f"{path}: the header has '{twice[0]}' twice. Rename one.")
    width = filled_width(names)
    for row in rows:
        require_width(path, row, width)
        named: dict[str, Cell] = {
            name: cell for name, cell in zip(names, row.cells, strict=False) if name
        }
        yield NamedRow(str(row.line), named)


def parquet_rows(path: Path) -> Iterator[NamedRow]:
    """The rows of a Parquet file, numbered from 1."""
    for number, row in enumerate(ParquetTable().read(path, ()), 1):
        cells = zip(map(column_key, row.names), map(_cell, row.cells), strict=True)
        yield NamedRow(str(number), dict(cells))


def json_rows(path: Path, encoding: str | None) -> Iterator[NamedRow]:
    """The objects of JSON Lines, or of a JSON list."""
    for line, value in json_values(path, encoding):
        is_list = isinstance(value, list)
        for number, row in enumerate(value if is_list else [value], 1):
            if not isinstance(row, dict):
                raise UserError(f'{path}, line {line}: write {{"text": ..., "label": ...}}.')
            cells = {column_key(name): _cell(item) for name, item in row.items()}
            yield NamedRow(f"{line}:{number}" if is_list else str(line), cells)


def is_fasttext(path: Path, encoding: str | None) -> bool:
    """Whether the first line has a label as fastText writes them, between spaces or tabs."""
    first = next(filter(str.strip, read_lines(path, encoding)), "")
    return any(word.startswith(FASTTEXT_LABEL) for word in first.split())


def fasttext_rows(path: Path, encoding: str | None) -> Iterator[NamedRow]:
    """Each line is a text. Those of its words that begin with `__label__` are its labels."""
    label = re.compile(rf"(?<!\S){FASTTEXT_LABEL}(\S+)\s*")
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip():
            labels = label.findall(line)
            cell: Cell = labels if len(labels) > 1 else "".join(labels)
            yield NamedRow(str(number), {"text": label.sub("", line).strip(), "label": cell})


def _cell(value: object) -> Cell:
    if value is None:
        return Null()
    return value if isinstance(value, list | dict) else cell_text(value)
