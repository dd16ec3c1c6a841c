"""Parquet files, by pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from pipeline.contracts.file_format import (
    FileFormat,
    FileRow,
    as_cell,
    distinct_names,
    under_one_header,
)
from pipeline.errors import UserError

_ROWS_AT_ONCE = 8192


class ParquetTable(FileFormat):
    """Its columns come back with their types. In a new column, a list or a map is JSON text."""

    is_table = True
    is_compressible = False

    _types_read: Sequence[Any] = ()
    _metadata_read: Any = None  # pandas keeps its index and its own types there

    def read(self, path: Path, headings: Sequence[str]) -> Iterator[FileRow]:
        arrow = _pyarrow()
        try:
            with arrow.parquet.ParquetFile(path) as file:
                names, self._types_read = tuple(file.schema_arrow.names), file.schema_arrow.types
                self._metadata_read = file.schema_arrow.metadata
                rows = (
                    cells
                    for batch in file.iter_batches(_ROWS_AT_ONCE)
                    for cells in zip(*(column.to_pylist() for column in batch), strict=True)
                )
                for number, cells in enumerate(rows, 1):
                    yield FileRow(f"row {number}", names, cells)
        except arrow.ArrowException as error:
            raise UserError(f"{path} is not a whole Parquet file: {error}") from error

    def write(self, path: Path, rows: Iterable[FileRow]) -> None:
        arrow, rows = _pyarrow(), under_one_header(rows)
        with ExitStack() as files:
            writer = None
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                table = self._table(batch, writer.schema if writer else None)
                if not writer:
                    writer = files.enter_context(arrow.parquet.ParquetWriter(path, table.schema))
                writer.write_table(table)
            if not writer:
                arrow.parquet.write_table(arrow.table({}), path)

    def _table(self, batch: Sequence[FileRow], schema: Any) -> Any:
        """The first batch, which has no `schema`, decides the types of the new columns."""
        arrow, columns = _pyarrow(), {}
        for place, name in enumerate(distinct_names(batch[0].names)):
            values = [row.cells[place] for row in batch]
            if place < len(self._types_read):
                columns[name] = arrow.array(values, self._types_read[place])
                continue
            try:
                column = arrow.array(list(map(as_cell, values)))
                kind = schema.types[place] if schema else column.type
                columns[name] = column.cast(arrow.string() if kind == arrow.null() else kind)
            except (arrow.ArrowException, OverflowError) as error:
                raise UserError(
                    f"{batch[0].place} to {batch[-1].place}: the column '{name}' has values of "
                    "several types, which Parquet can't hold. Write a .csv or .jsonl file."
                ) from error
        return arrow.table(columns, metadata=self._metadata_read)


def _pyarrow() -> Any:
    if not find_spec("pyarrow"):
        raise UserError('Parquet files need pyarrow. Run: pip install ".[parquet]"')
    import pyarrow.parquet

    return pyarrow
