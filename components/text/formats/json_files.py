"""JSON and JSON Lines files, gzipped or not."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from components.text.formats.files import read_text
from pipeline.errors import UserError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_VALUE_START = re.compile(r"\S")


def json_values(path: Path, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line number: one for JSON, one a line for JSON Lines."""
    text = read_text(path, encoding)
    decoder, position, line = json.JSONDecoder(), 0, 1
    while found := _VALUE_START.search(text, position):
        line += text.count("\n", position, found.start())
        try:
            value, position = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}. "
                "Mend the file there; it must be JSON or JSON Lines."
            ) from error
        except (RecursionError, ValueError) as error:
            raise UserError(f"{path}, line {line}: too deep or too large to be data.") from error
        yield line, value
        line += text.count("\n", found.start(), position)


def json_entries(path: Path, encoding: str | None = None) -> Iterator[Any]:
    """The entries of a file that holds a JSON list, JSON Lines, or just one entry."""
    is_empty = True
    for _, value in json_values(path, encoding):
        is_empty = False
        yield from value if isinstance(value, list) else [value]
    if is_empty:
        raise UserError(f"{path} is empty. Export it again, or remove it.")
