"""Text files, gzipped or not."""

import gzip
import json
import zlib
from pathlib import Path

from pipeline.errors import UserError

MAX_BYTES = 4 * 2**30


def read_text(path: Path) -> str:
    """The whole file, from UTF-8 or UTF-16."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file in it.")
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
