"""The files that `predict` reads and writes, a row at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pipeline.contracts.columns import to_json
from pipeline.errors import UserError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")


class FileRow(NamedTuple):
    """One row of a file, as it stands there.

    Attributes:
        place: Where it is, for messages, such as `line 3`.
        names: Its columns. In a table a name may be blank, or occur twice.
    """

    place: str
    names: tuple[str, ...]
    cells: Sequence[Any]


class FileFormat:
    """Reads and writes one kind of file, in memory that does not grow with the number of rows.

    A folder of `components/` lists its formats by suffix in a `FORMATS` map. If the input and the
    output have one format, one object does both, so it can write the file in the style it read.

    Args:
        encoding: That of a text file, if the user named one.
        sheet: That of a workbook, if the user named one.
    """

    is_table: ClassVar[bool] = False
    """Whether it has a header. A table's columns always come back, beside the predictions."""

    has_one_column: ClassVar[bool] = False
    """Whether a row is one bare value: the model's only input, or its only output."""

    is_compressible: ClassVar[bool] = True
    """Whether its files may be compressed, as in `a.csv.gz`."""

    def __init__(self, encoding: str | None = None, sheet: str | None = None) -> None:
        self.encoding, self.sheet = encoding, sheet

    def read(self, path: Path, headings: Sequence[str]) -> Iterator[FileRow]:
        """The rows that hold anything. The header has one of `headings`, which are column keys."""
        raise NotImplementedError

    def write(self, path: Path, rows: Iterable[FileRow]) -> None:
        """Write a new file."""
        raise NotImplementedError


def format_suffix(path: Path) -> str:
    """The suffix under any compression's, in lower case."""
    is_compressed = path.suffix.lower() in COMPRESSION_SUFFIXES
    return (path.with_suffix("") if is_compressed else path).suffix.lower()


def column_key(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return "_".join(name.casefold().replace("\ufeff", "").split())


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
    """`names`, with `_2`, `_3` and so on after each that is taken or repeats an earlier one."""
    used, distinct = set(taken), []
    for name in names:
        candidate, number = name, 1
        while candidate in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(candidate)
        distinct.append(candidate)
    return tuple(distinct)


def as_object(row: FileRow) -> dict[str, Any]:
    """The row as a JSON object."""
    return dict(zip(distinct_names(row.names), row.cells, strict=True))


def as_cell(value: Any) -> Any:
    """A value that one cell of a table can hold. A list or a map becomes its JSON."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | dict) or is_dataclass(value):
        return to_json(value)
    return None if value != value else value  # NaN is how pandas writes a blank


def cell_text(cell: Any) -> str:
    """A cell as a model reads it, in training and in `predict`. NaN is pandas' blank."""
    return "" if cell is None or cell != cell else str(cell).strip()


def under_one_header(rows: Iterable[FileRow]) -> Iterator[FileRow]:
    """Rows of JSON may differ in their keys. In a table, all have the first row's columns."""
    header = None
    for row in rows:
        header = header or row.names
        if row.names != header:
            cells = as_object(row)
            if extra := [name for name in cells if name not in header]:
                raise UserError(
                    f"{row.place} has '{extra[0]}', which the first row lacks, so they don't fit "
                    "one table. Give all rows the same keys, or write JSON Lines."
                )
            row = FileRow(row.place, header, [cells.get(name) for name in header])
        yield row


def defused(value: Any) -> Any:
    """For a CSV: text that a spreadsheet would run as a formula gets an apostrophe ahead."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
