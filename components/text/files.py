"""Text files, compressed or not."""

import bz2
import gzip
import io
import json
import logging
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipeline.errors import UserError

log = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**30

_COMPRESSIONS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
}


def format_suffix(path: Path) -> str:
    """The suffix under any compression's, in lower case."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def visible_files(path: Path) -> list[Path]:
    """A file itself, or all those under a folder that are not hidden."""
    if not path.is_dir():
        return [path]
    found = sorted(path.rglob("*"))
    found = [f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts)]
    for link in (entry for entry in found if entry.is_symlink() and not entry.is_file()):
        log.warning("%s is a link to a folder, or to nothing, and is not followed.", link)
    return list(filter(Path.is_file, found))


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The bytes of a file, unpacked as they are read."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file in it.")
    compression, unpack = _COMPRESSIONS.get(path.suffix.lower(), ("", None))
    with unpack(path) if unpack else path.open("rb") as file:
        try:
            yield file
        except UnicodeError as error:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not compression:
                raise
            raise UserError(
                f"{path} is not a whole {compression} file: {error}. Copy it again."
            ) from error


def read_lines(path: Path) -> Iterator[str]:
    """The lines one at a time, from UTF-8 or UTF-16. Each but perhaps the last ends in `\\n`."""
    with opened(path) as file:
        text, left = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])), MAX_BYTES
        while line := text.readline(left + 1):
            left -= len(line)
            if left < 0:
                raise UserError(f"{path} is over {MAX_BYTES // 2**30} GiB. Split it into sets.")
            yield line


def read_text(path: Path) -> str:
    """The whole file."""
    return "".join(read_lines(path))
