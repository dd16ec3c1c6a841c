"""JSON and JSON Lines files, gzipped or not."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from components.text.formats.files import created, read_text
from pipeline.contracts import to_json
from pipeline.contracts.file_format import FileFormat, FileRow, as_object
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


class JsonList(FileFormat):
    """A list of objects, for `predict`. Unlike the other formats, it is read whole."""

    def read(self, path: Path, headings: Sequence[str]) -> Iterator[FileRow]:
        for number, entry in enumerate(json_entries(path, self.encoding), 1):
            if not isinstance(entry, dict):
                raise UserError(f'{path}, entry {number}: write {{"{headings[0]}": ...}}.')
            yield FileRow(f"entry {number}", tuple(entry), list(entry.values()))

    def write(self, path: Path, rows: Iterable[FileRow]) -> None:
        with created(path) as file:
            file.write("[")
            for number, row in enumerate(rows):
                file.write(f"{',' if number else ''}\n{to_json(as_object(row))}")
            file.write("\n]\n")
