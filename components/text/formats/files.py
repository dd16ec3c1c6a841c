"""Text files, compressed or not."""

import bz2
import codecs
import gzip
import io
import json
import logging
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, TextIO

from pydantic import AfterValidator

from pipeline.contracts import Reader
from pipeline.contracts.folders import data_files
from pipeline.errors import UserError

log = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**30

_COMPRESSIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
}


ENCODING_REMEDY = (
    "Save it as UTF-8, or set the reader's `encoding`, or `--encoding` for `predict`: cp1252 for "
    "Western European Windows, cp1251 for Cyrillic."
)


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise ValueError(f"there is no text encoding '{name}', such as cp1252") from error
    return name


TextEncoding = Annotated[str, AfterValidator(_known_encoding)]


class TextFileReader(Reader):
    """A Reader of text files.

    Args:
        encoding: As Python names it, such as `cp1252`. By default UTF-8, or UTF-16.
    """

    per_file_settings: ClassVar[Sequence[str]] = ("encoding",)

    def __init__(self, encoding: TextEncoding | None = None) -> None:
        self.encoding = encoding


def visible_files(path: Path) -> list[Path]:
    """A file itself, or the user's data files under a folder."""
    for link in path.rglob("[!.]*") if path.is_dir() else ():
        if link.is_symlink() and not link.is_file():
            log.warning("%s is a link to a folder, or to nothing, and is not followed.", link)
    return data_files(path)


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The bytes of a file, unpacked as they are read."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file in it.")
    compression, unpack = _COMPRESSIONS.get(path.suffix.lower(), ("", None))
    with unpack(path) if unpack else path.open("rb") as file:
        try:
            yield file
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not compression:
                raise
            raise UserError(
                f"{path} is not a whole {compression} file: {error}. Copy it again."
            ) from error


def read_lines(path: Path, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """The lines one at a time. Each but perhaps the last ends in `\\n`."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    with opened(path) as file:
        if encoding and not codecs.lookup(encoding).name.startswith("utf"):
            _refuse_utf8(path, file.peek(), encoding)
        encoding = encoding or json.detect_encoding(file.peek(4)[:4])
        text = io.TextIOWrapper(io.BufferedReader(_Limited(file, path)), encoding, errors)
        lines_read = 0
        try:
            for lines_read, line in enumerate(text, 1):
                yield line.removeprefix("\ufeff") if lines_read == 1 else line
        except UnicodeDecodeError as error:
            # Bytes are decoded a block at a time, and the block began within the next line.
            before = error.object[: error.start].decode(error.encoding, "replace")
            number = lines_read + 1 + len(re.findall(r"\r\n?|\n", before))
            name = encoding.upper().removesuffix("-SIG")
            raise UserError(
                f"{path}, line {number}: this is not {name} text. {ENCODING_REMEDY}"
            ) from error


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a whole file, unpacked and decoded."""
    return "".join(read_lines(path, encoding))


def created(path: Path) -> TextIO:
    """A new text file, compressed if its suffix says so. Half an emoji is written as an escape."""
    _, pack = _COMPRESSIONS.get(path.suffix.lower(), ("", open))
    file: TextIO = pack(path, "wt", encoding="utf-8", errors="backslashreplace", newline="")
    return file


class _Limited(io.RawIOBase):
    """A stream that fails after `MAX_BYTES`: a compressed file's size doesn't tell."""

    def __init__(self, file: io.BufferedReader, path: Path) -> None:
        self._file, self._path, self._bytes_read = file, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._bytes_read += count
        if self._bytes_read > MAX_BYTES:
            raise _too_large(self._path)
        return count


def _refuse_utf8(path: Path, start: bytes, encoding: str) -> None:
    """A one-byte encoding decodes anything, so a UTF-8 file would be garbled without an error."""
    with suppress(UnicodeDecodeError):
        if not codecs.utf_8_decode(start, "strict", False)[0].isascii():
            raise UserError(
                f"{path} is UTF-8, not {encoding}. Set the reader's `encoding` to utf-8."
            )


def _too_large(path: Path) -> UserError:
    return UserError(f"{path} is over {MAX_BYTES // 2**30} GiB. Split it into sets.")
