"""JSON and JSON Lines files, gzipped or not."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.errors import UserError

MAX_BYTES = 4 * 2**30
_VALUE_START = re.compile(r"\S")


def json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line number: one for JSON, one a line for JSON Lines."""
    text = _read(path)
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


def _read(path: Path) -> str:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a JSON or JSON Lines file in it.")
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = bytearray()
            while chunk := file.read(2**24):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise UserError(f"{path} is over {MAX_BYTES // 2**30} GiB. Split it into sets.")
        return content.decode(json.detect_encoding(bytes(content[:4])))
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file: {error}. Copy it again.") from error
