"""CSV and TSV files for `predict`."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from components.text.formats.files import created, opened, read_lines
from components.text.formats.headers import filled_width, header_and_body, require_width
from components.text.formats.tables import SAMPLE_ROWS, find_dialect, split_rows
from pipeline.contracts.file_format import (
    FileFormat,
    FileRow,
    as_cell,
    column_key,
    defused,
    format_suffix,
    under_one_header,
)

_IS_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?").fullmatch


@dataclass(frozen=True)
class _Lines:
    """A file's lines, read anew for each pass so that they are never all in memory."""

    path: Path
    encoding: str | None

    def __iter__(self) -> Iterator[str]:
        return read_lines(self.path, self.encoding)


class SeparatedTable(FileFormat):
    """A CSV comes back in UTF-8, with the separator that it had."""

    is_table = True

    _csv_separator = ","
    _byte_order_mark = ""
    _columns_read = 0

    def read(self, path: Path, headings: Sequence[str]) -> Iterator[FileRow]:
        lines = _Lines(path, self.encoding)
        dialect = find_dialect(lines, lambda cell: column_key(cell) in headings)
        if dialect.separator != "\t":
            self._csv_separator = dialect.separator
        with opened(path) as file:
            if (self.encoding or json.detect_encoding(file.peek(4)[:4])) != "utf-8":
                self._byte_order_mark = "\ufeff"  # Excel knows UTF-8 only by this mark
        is_spaced = any(f'{dialect.separator} "' in line for line in islice(lines, SAMPLE_ROWS))
        rows = split_rows(path, lines, dialect, keep_spaces=not is_spaced)
        header, body = header_and_body(path, rows, headings)
        width = self._columns_read = filled_width(header.cells)
        names = tuple(header.cells[:width])
        for row in body:
            require_width(path, row, width)
            yield FileRow(f"line {row.line}", names, row.cells[:width])

    def write(self, path: Path, rows: Iterable[FileRow]) -> None:
        with created(path) as file:
            writer = None
            for row in under_one_header(rows):
                if not writer:  # only now has the input's style been read
                    file.write(self._byte_order_mark)
                    separator = "\t" if format_suffix(path) == ".tsv" else self._csv_separator
                    writer = csv.writer(file, delimiter=separator)
                    writer.writerow(self._written(row.names))
                writer.writerow(self._written(row.cells))

    def _written(self, cells: Sequence[object]) -> list[object]:
        """The cells that came from such a file go back exactly as they were."""
        untouched, new = cells[: self._columns_read], cells[self._columns_read :]
        return [*untouched, *map(_new_cell, new)]


def _new_cell(value: object) -> object:
    """A label such as `-1` is no formula, and must be read back as it is."""
    cell = as_cell(value)
    return cell if isinstance(cell, str) and _IS_SIGNED_NUMBER(cell) else defused(cell)
