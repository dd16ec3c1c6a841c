"""A list that a program has written into a table's cell."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_LONGEST = 1_000_000


def written_list(cell: str) -> list[Any] | None:
    """As JSON has it, or as pandas writes a list, a tuple, a set or an array. Else None."""
    cell = cell.strip()
    if cell.startswith(("[", "(", "{")) and len(cell) < _LONGEST:
        for parse, text in ((json.loads, cell), (ast.literal_eval, _with_commas(cell))):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                parsed = parse(text)
                return list(parsed) if isinstance(parsed, list | tuple | set) else None
    return None


def _with_commas(written: str) -> str:
    """NumPy writes `['a' 'b']`, which Python would read as one text."""
    between = r"""(?<=['"])\s+(?=['"])""" if "'" in written else r"(?<=[\d.])\s+"
    return re.sub(between, ",", written)
