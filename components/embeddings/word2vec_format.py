"""word2vec's text and binary formats."""

import codecs
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from scipy import sparse

from components.encoders.word_vectors import VectorTable
from components.text.formats.files import ENCODING_REMEDY, opened, read_lines
from pipeline.contracts.file_format import format_suffix
from pipeline.errors import UserError

MAX_EXPORTED_NUMBERS = 2**31
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_LINES_TO_TELL_THE_SIZE = 100


def export(table: VectorTable, folder: Path) -> None:
    """Write both formats. Neither allows a space in a word, so an underscore stands for it."""
    count, size = len(table.words), table.matrix.shape[1]
    if sparse.issparse(table.matrix) and count * size > MAX_EXPORTED_NUMBERS:
        raise UserError(f"{count:,} sparse rows are too many to write out in full. Use `svd`.")
    with (folder / "vectors.txt").open("wb") as text, (folder / "vectors.bin").open("wb") as binary:
        for file in (text, binary):
            file.write(b"%d %d\n" % (count, size))
        for number, key in enumerate(_keys(table.words)):
            row = table.matrix[number : number + 1]
            row = (row.toarray() if sparse.issparse(row) else row)[0].astype("<f4")
            text.write(b"%s %s\n" % (key, " ".join(map(str, row)).encode()))
            binary.write(b"%s %s\n" % (key, row.tobytes()))


def read_vectors(path: Path, limit: int | None = None, encoding: str | None = None) -> VectorTable:
    """The first `limit` words of a file, which is binary if its name says `.bin`."""
    entries = (_binary_entries if format_suffix(path) == ".bin" else _text_entries)(path, encoding)
    rows: dict[str, np.ndarray] = {}
    for word, row in islice(entries, limit):
        rows.setdefault(word, row)
    if not rows:
        raise UserError(f"{path} holds no vectors. Name another file.")
    table = VectorTable(list(rows), np.stack(list(rows.values())))
    if not (is_finite := np.isfinite(table.matrix).all(1)).all():
        word = table.words[is_finite.argmin()]
        raise UserError(f"{path}: the vector of '{word}' is NaN or infinite. Remove it.")
    return table


def _keys(words: list[str]) -> Iterator[bytes]:
    taken = set(words)
    for word in words:
        key = word
        if word.split() != [word]:
            key = "_".join(word.split()) or "_"
            while key in taken:
                key += "_"
            taken.add(key)
        yield key.encode(errors="backslashreplace")


def _text_entries(path: Path, encoding: str | None) -> Iterator[tuple[str, np.ndarray]]:
    """A key is all that stands ahead of the last `size` numbers, so `route 66` is one."""
    written = read_lines(path, encoding, errors="surrogateescape")
    lines = enumerate((line.rstrip(" \t\n").replace("\t", " ") for line in written), 1)
    filled = ((number, line) for number, line in lines if line)
    first = list(islice(filled, _LINES_TO_TELL_THE_SIZE))
    if not first:
        return
    if header := _header(first[0][1]):
        count, size = header
        del first[0]
    else:  # as GloVe's own files are
        count, size = None, int(np.median([_trailing_numbers(line) for _, line in first]))
    found = 0
    for number, line in chain(first, filled):
        word, *numbers = line.rsplit(" ", size)
        try:
            if not 0 < len(numbers) == size:
                raise ValueError
            vector = np.array(numbers, np.float32)
        except ValueError:
            raise UserError(
                f"{path}, line {number}: expected a word and {size or 'its'} numbers, with single "
                "spaces between them. If the file is binary, end its name in .bin."
            ) from None
        # The word may be a space itself.
        yield _decoded(word, f"{path}, line {number}").lstrip(" ") or " ", vector
        found += 1
    _require_count(path, count, found)


def _binary_entries(path: Path, encoding: str | None) -> Iterator[tuple[str, np.ndarray]]:
    with opened(path) as file:
        line = file.readline(64)
        if not (header := _header(line.decode("ascii", "replace"))):
            kind = "fastText's own model" if line.startswith(_FASTTEXT_MAGIC) else "something else"
            raise UserError(
                f"{path} is not word2vec's format, but {kind}. Name a .vec or .txt file."
            )
        count, size = header
        for found in range(count):
            word = b"".join(iter(lambda: file.read(1) or b" ", b" "))
            numbers = file.read(4 * size)
            if len(numbers) < 4 * size:
                _require_count(path, count, found)
            # word2vec itself cuts long words in the middle of a letter.
            yield (
                word.lstrip(b"\n").decode(encoding or "utf-8", "replace"),
                np.frombuffer(numbers, "<f4"),
            )
        if file.read(16).strip():
            raise UserError(
                f"{path} goes on after its {count:,} vectors: it is text, or a word has a space in "
                "it, which the binary format can't hold. Name a text file, ending in .txt."
            )


def _decoded(word: str, place: str) -> str:
    """word2vec itself cuts long words in the middle of a letter. No other bad byte is allowed."""
    written = word.encode(errors="surrogateescape")
    try:
        codecs.utf_8_decode(written, "strict", False)  # not final: it may end within a letter
    except UnicodeDecodeError as error:
        remedy = f"If the file is binary, end its name in .bin. {ENCODING_REMEDY}"
        raise UserError(f"{place}: this is not UTF-8 text. {remedy}") from error
    return written.decode(errors="replace")


def _header(line: str) -> tuple[int, int] | None:
    match line.split():
        case [count, size] if count.isdecimal() and size.isdecimal() and 0 < int(size) < 2**24:
            return int(count), int(size)
    return None


def _trailing_numbers(line: str) -> int:
    count = 0
    for field in reversed(line.split(" ")[1:]):
        try:
            float(field)
        except ValueError:
            break
        count += 1
    return count


def _require_count(path: Path, announced: int | None, found: int) -> None:
    if announced not in (None, found):
        raise UserError(
            f"{path} announces {announced:,} vectors and holds {found:,}. Copy it again, or "
            "correct its first line."
        )
