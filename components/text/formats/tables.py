"""The rows of a CSV, a TSV or the like, whatever its separator."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from components.text.formats.files import read_lines
from pipeline.errors import UserError

SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200

csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    """The cells without the spaces around them, and the line that they begin on."""

    line: int
    cells: list[str]


def read_rows(
    path: Path,
    encoding: str | None = None,
    is_heading: Callable[[str], bool] | None = None,
    by_spaces: bool = False,
) -> list[Row]:
    """The rows that hold anything.

    The separator is the one that sets off a known heading, or else gives most rows one width.
    A file without any has one column, or with `by_spaces` is split at its spaces.
    """
    lines = list(read_lines(path, encoding))

    def has_heading(separator: str) -> bool:
        top = (line.split(separator) for line in lines[:_SAMPLE_ROWS] if separator in line)
        return any(is_heading and is_heading(c.strip().strip('"')) for cells in top for c in cells)

    separator = max(
        SEPARATORS, key=lambda candidate: (has_heading(candidate), _regularity(lines, candidate))
    )
    if by_spaces and not _regularity(lines, separator):
        return [Row(n, line.split()) for n, line in enumerate(lines, 1) if line.strip()]
    if is_heading and not has_heading(separator) and any(map(is_heading, lines[:_SAMPLE_ROWS])):
        separator = "\t"  # there is one column, and a comma is just text
    if separator == "\t" and _has_stray_quotes(lines):
        return list(_rows(lines, separator, quoted=False))
    try:
        return list(_rows(lines, separator, quoted=True))
    except csv.Error as error:
        if separator != "\t":
            raise UserError(
                f"{path}, {error}. Put the cell in quotes, doubling its own."
            ) from error
        return list(_rows(lines, separator, quoted=False))  # in most TSV a quote is just text


def _has_stray_quotes(lines: Sequence[str]) -> bool:
    """Whether a quote stays open past its line, though each line is a whole row as it stands."""
    table = list(dropwhile(lambda line: "\t" not in line.rstrip(), filter(str.strip, lines)))
    # Empty cells at a line's end may or may not be written, so a width is a range.
    filled = max((line.rstrip().count("\t") for line in table), default=0)
    are_whole = bool(table) and all(line.count("\t") >= filled for line in table)
    return are_whole and any(line.count('"') % 2 for line in lines)


def _regularity(lines: Sequence[str], separator: str) -> int:
    """How many of the first rows share a width above one; 0 if far more have no separator."""
    try:
        rows = list(islice(_rows(lines, separator, quoted=True), _SAMPLE_ROWS))
    except csv.Error:
        rows = list(islice(_rows(lines, separator, quoted=False), _SAMPLE_ROWS))
    widths = Counter(len(row.cells) for row in rows)
    undivided = widths.pop(1, 0)
    most = max(widths.values(), default=0)
    return most if 2 * most >= undivided else 0


def _rows(lines: Iterable[str], separator: str, quoted: bool) -> Iterator[Row]:
    quote = '"' if quoted else None
    reader = csv.reader(
        lines, delimiter=separator, quotechar=quote, strict=True, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quote is not closed where its cell ends") from error
