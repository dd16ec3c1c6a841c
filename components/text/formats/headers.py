"""Finding a table's header, which may stand below titles."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import eq
from pathlib import Path

from components.text.formats.tables import SAMPLE_ROWS, Row
from pipeline.contracts.file_format import column_key
from pipeline.errors import UserError, choices

_MOST_ROWS_ABOVE_THE_HEADER = 20


def header_place(rows: Iterable[Row], headings: Container[str]) -> int | None:
    """The place of the first of the top rows that has one of `headings`, which are column keys."""
    for place, row in enumerate(islice(rows, _MOST_ROWS_ABOVE_THE_HEADER)):
        if any(column_key(cell) in headings for cell in row.cells):
            return place
    return None


def header_and_body(
    path: Path, rows: Iterable[Row], headings: Sequence[str]
) -> tuple[Row, Iterator[Row]]:
    """The header, and the rows below it one at a time."""
    rows = iter(rows)
    top = list(islice(rows, SAMPLE_ROWS))
    place = header_place(top, headings)
    if place is None:
        likeliest = max((row.cells for row in top[:3]), key=len, default=[])
        raise UserError(
            f"{path} has no column '{headings[0]}'. "
            f"{choices(headings[0], [name[:30] for name in likeliest[:20] if name])} "
            "Give it a header, and name its columns with --columns."
        )
    header, below = top[place], top[place + 1 :]
    refuse_data_as_titles(path, top[:place], header, below)
    # Files that were joined repeat their header. In a single column, that may be a text.
    is_wide = filled_width(header.cells) > 1
    return header, (r for r in chain(below, rows) if not (is_wide and r.cells == header.cells))


def require_width(path: Path, row: Row, width: int) -> None:
    """Raise unless the row has that many cells, leaving aside empty ones at its end."""
    is_short = len(row.cells) < width
    if is_short or any(map(str.strip, row.cells[width:])):
        remedy = "Fill the row up with separators, or put" if is_short else "Put"
        raise UserError(
            f"{path}, line {row.line}: {len(row.cells)} cells in a table of {width} columns. "
            f"{remedy} a text in quotes if it holds the separator or a line break."
        )


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def is_header(row: Row, names: Sequence[str]) -> bool:
    """Files that were joined repeat their header."""
    return len(row.cells) == len(names) and all(map(eq, map(column_key, row.cells), names))


def refuse_data_as_titles(
    path: Path, above: Sequence[Row], header: Row, body: Sequence[Row]
) -> None:
    """A row above the header is no title if it fills the columns, and has a value of one below."""
    places = [place for place, name in enumerate(header.cells) if name]
    for row in above:
        is_full = len(places) > 1 and all(
            place < len(row.cells) and row.cells[place] for place in places
        )
        if is_full and any(
            row.cells[place] == below.cells[place]
            for below in (header, *body)
            for place in places
            if place < len(below.cells)
        ):
            raise UserError(
                f"{path}: line {header.line} looks like the header, but line {row.line} above it "
                "looks like data. Put the header first; or set the reader's `header` to true to "
                "skip what stands above it. Without a header, give the columns by number."
            )
