"""JSON Lines, the one format that also goes through a pipe."""

import json
from collections.abc import Iterable, Iterator
from typing import TextIO

from pipeline.contracts import to_json
from pipeline.contracts.file_format import FileRow, as_object
from pipeline.errors import UserError


def read_json_lines(lines: Iterable[bytes], source: str, advice: str) -> Iterator[FileRow]:
    """A row for each line that is not blank, as soon as that line has arrived."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line.decode("utf-8-sig"))
            if not isinstance(row, dict):
                raise UserError("it is not a JSON object.")
        except json.JSONDecodeError as error:
            cause = f"not valid JSON: {error.msg}."
            raise UserError(f"{source}, line {number}: {cause} {advice}") from error
        except (ValueError, RecursionError) as error:
            raise UserError(f"{source}, line {number}: {error} {advice}") from error
        yield FileRow(f"line {number}", tuple(row), list(row.values()))


def write_json_lines(rows: Iterable[FileRow], stream: TextIO) -> None:
    """Each row is flushed, since a program may wait for it before it sends the next."""
    for row in rows:
        print(to_json(as_object(row)), file=stream, flush=True)
