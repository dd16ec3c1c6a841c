"""The form in which data flows from step to step."""

import json
from datetime import date, time, timedelta
from typing import Any

from pipeline.errors import UserError

Columns = dict[str, list[Any]]
"""Named lists of equal length, with one entry for each example."""

Scores = dict[str, dict[str, float]]
"""For each set by name, its number of `examples` and each of its scores."""


def to_json(value: Any) -> str:
    """One line of JSON that keeps letters readable. Arrays become lists, dataclasses objects."""

    def plain(item: Any) -> Any:
        if isinstance(item, date | time | timedelta):
            return str(item)
        return item.tolist() if hasattr(item, "tolist") else getattr(item, "__dict__", str(item))

    text = json.dumps(value, ensure_ascii=False, default=plain)
    return text.encode(errors="backslashreplace").decode()  # half an emoji stays a JSON escape


def table_columns(table: Any) -> Columns | None:
    """The columns of a table of pandas, Polars, Arrow or `datasets`. None for anything else."""
    names = table_column_names(table)
    if names is None:
        return None
    if len(set(names)) < len(names):
        raise UserError("The table has two columns of one name. Rename one.")
    return {str(name): as_list(table[name]) for name in names}


def table_column_names(table: Any) -> list[Any] | None:
    """The same, for just their names."""
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):  # a pandas Series answers to its index's labels too
            if hasattr(type(table), "collect"):
                raise UserError("This table is lazy. Pass what its `collect()` gives.")
            return list(getattr(table, attribute))
    return None


def as_list(column: Any) -> list[Any]:
    """One column of such a table, or any iterable, as a list of Python's own values."""
    for method in ("to_pylist", "to_list"):
        if hasattr(type(column), method):
            return list(getattr(column, method)())
    return list(column)
