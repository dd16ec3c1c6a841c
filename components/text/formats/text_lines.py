"""Plain text with one example on each line, for `predict`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from components.text.formats.files import created, read_lines
from pipeline.contracts.file_format import FileFormat, FileRow, as_cell
from pipeline.errors import UserError


class TextLines(FileFormat):
    """A blank line is an example too, so that line N of the output answers line N of the input."""

    has_one_column = True

    def read(self, path: Path, headings: Sequence[str]) -> Iterator[FileRow]:
        for number, line in enumerate(read_lines(path, self.encoding), 1):
            if line.lstrip().startswith("{") and any(f'"{key}":' in line for key in headings):
                raise UserError(f"{path}, line {number} is JSON. Give the file the suffix .jsonl.")
            yield FileRow(f"line {number}", (headings[0],), [line.removesuffix("\n")])

    def write(self, path: Path, rows: Iterable[FileRow]) -> None:
        with created(path) as file:
            for row in rows:
                value = as_cell(row.cells[0])
                print(*("" if value is None else str(value)).splitlines(), file=file)
