"""The rows of a CSV, a TSV or the like, whatever its separator."""

import csv
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from components.text.formats.files import read_lines
from pipeline.errors import UserError

SEPARATORS = "\t;,|"
SAMPLE_ROWS = 200

csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    """The cells of a row, and the line that they begin on."""

    line: int
    cells: list[str]


class Dialect(NamedTuple):
    """How a file sets off its cells. In most TSV a quote is just text."""

    separator: str
    is_quoted: bool = True


IsHeading = Callable[[str], bool]


def read_rows(
    path: Path,
    encoding: str | None = None,
    is_heading: IsHeading | None = None,
    by_spaces: bool = False,
) -> list[Row]:
    """The rows that hold anything, without the spaces around their cells.

    A file without any separator has one column, or with `by_spaces` is split at its spaces.
    """
    lines = list(read_lines(path, encoding))
    if by_spaces and not any(_regularity(lines, separator) for separator in SEPARATORS):
        return [Row(n, line.split()) for n, line in enumerate(lines, 1) if line.strip()]
    rows = split_rows(path, lines, find_dialect(lines, is_heading))
    return [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]


def find_dialect(lines: Iterable[str], is_heading: IsHeading | None) -> Dialect:
    """The separator is the one that sets off a known heading, or else gives most rows one width.

    `lines` is gone through several times.
    """
    top = list(islice(lines, SAMPLE_ROWS))

    def has_heading(separator: str) -> bool:
        cells = (cell for line in top if separator in line for cell in line.split(separator))
        return any(is_heading and is_heading(cell.strip().strip('"')) for cell in cells)

    separator = max(
        SEPARATORS, key=lambda candidate: (has_heading(candidate), _regularity(lines, candidate))
    )
    if is_heading and not has_heading(separator) and any(map(is_heading, top)):
        separator = "\t"  # there is one column, and a comma is just text
    return Dialect(separator, is_quoted=separator != "\t" or _is_quoted_tsv(lines))


def split_rows(
    path: Path, lines: Iterable[str], dialect: Dialect, keep_spaces: bool = False
) -> Iterator[Row]:
    """The rows that hold anything, one at a time. With `keep_spaces`, a cell may begin with one."""
    try:
        yield from _rows(lines, dialect, keep_spaces)
    except csv.Error as error:
        raise UserError(f"{path}, {error}. Put the cell in quotes, doubling its own.") from error


def _is_quoted_tsv(lines: Iterable[str]) -> bool:
    if _has_stray_quotes(lines):
        return False
    try:
        deque(_rows(lines, Dialect("\t")), maxlen=0)
    except csv.Error:
        return False
    return True


def _has_stray_quotes(lines: Iterable[str]) -> bool:
    """Whether a quote stays open past its line, though each line is a whole row as it stands."""
    table = dropwhile(lambda line: "\t" not in line.rstrip(), filter(str.strip, lines))
    # Empty cells at a line's end may or may not be written, so a width is a range.
    widths = {(line.rstrip().count("\t"), line.count("\t")) for line in table}
    most_filled = max((filled for filled, _ in widths), default=0)
    are_whole = bool(widths) and all(written >= most_filled for _, written in widths)
    return are_whole and any(line.count('"') % 2 for line in lines)


def _regularity(lines: Iterable[str], separator: str) -> int:
    """How many of the first rows share a width above one; 0 if far more have no separator."""
    try:
        rows = list(islice(_rows(lines, Dialect(separator)), SAMPLE_ROWS))
    except csv.Error:
        rows = list(islice(_rows(lines, Dialect(separator, is_quoted=False)), SAMPLE_ROWS))
    widths = Counter(len(row.cells) for row in rows)
    undivided = widths.pop(1, 0)
    most = max(widths.values(), default=0)
    return most if 2 * most >= undivided else 0


def _rows(lines: Iterable[str], dialect: Dialect, keep_spaces: bool = False) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar='"' if dialect.is_quoted else None,
        strict=True,
        skipinitialspace=not keep_spaces,
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quote is not closed where its cell ends") from error
