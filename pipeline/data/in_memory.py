"""Examples that a program holds in memory -> a JSON Lines file in the cache.

As a file they are read, compared on resuming, and checked for overlap like any other set.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import download
from pipeline.contracts import to_json
from pipeline.contracts.columns import table_column_names, table_columns
from pipeline.errors import UserError

Data = Any
"""A path; a list of dicts; a table of pandas, Polars, Arrow or `datasets`; or a dict of these."""


def as_file_options(split: str, data: Data) -> list[str]:
    """`data` as the `[NAME=]PATH` options of `--train`, `--valid` or `--test`."""
    if data is None:
        return []
    if isinstance(data, Mapping) and all(map(_is_a_set, data.values())):
        return [f"{name}={_as_path(str(name), rows)}" for name, rows in data.items()]
    return [_as_path(split, data)]


def _is_a_set(value: Any) -> bool:
    """Or else it is one column, in a dict of columns."""
    if isinstance(value, str | PathLike) or table_column_names(value) is not None:
        return True
    return isinstance(value, list) and all(isinstance(row, Mapping) for row in value)


def _as_path(name: str, data: Data) -> str:
    if isinstance(data, str | PathLike):
        return str(fspath(data))
    store = download.home() / "rows"
    store.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=store) as staging:
        digest, partial = hashlib.sha256(), Path(staging, "rows")
        with partial.open("wb") as file:
            for row in _rows(name, data):
                line = f"{to_json(row)}\n".encode()
                digest.update(line)
                file.write(line)
        partial.chmod(0o600)
        path = store / digest.hexdigest()[:32] / f"{Path(name).name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        return str(partial.replace(path))


def _rows(name: str, data: Data) -> Iterator[Mapping[str, Any]]:
    columns = table_columns(data) or (data if isinstance(data, Mapping) else None)
    if columns is not None:
        if len({len(column) for column in columns.values()}) > 1:
            raise UserError(f"The columns of '{name}' differ in length.")
        data = (
            dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)
        )
    for number, row in enumerate(data if isinstance(data, Iterable) else [data], 1):
        if not isinstance(row, Mapping):
            raise UserError(
                f"'{name}', row {number} is a {type(row).__name__}. Give a path, a table, or a "
                'list of dicts such as {"text": ..., "label": ...}.'
            )
        yield {str(key): None if _is_blank(value) else value for key, value in row.items()}


def _is_blank(value: Any) -> bool:
    """pandas has three blanks beside None."""
    return type(value).__name__ in ("NAType", "NaTType") or (
        isinstance(value, float) and value != value
    )
