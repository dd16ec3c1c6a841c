"""Excel workbooks. A formula is read as the value that it had when the file was saved."""

import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from components.text.formats.files import MAX_BYTES
from components.text.formats.headers import filled_width, header_and_body, header_place
from components.text.formats.tables import Row
from pipeline.contracts.file_format import FileFormat, FileRow, as_cell, under_one_header
from pipeline.errors import UserError, choices

MAX_ROWS, MAX_CHARACTERS, _EXACT_DIGITS = 1_048_576, 32_767, 15
_UNCOMPUTED_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


class _SheetRow(Row):
    """A Row of texts that also has openpyxl's cells, with their types and formats."""

    stored: Sequence[Any]


def sheet_rows(path: Path, sheet: str | None, headings: Sequence[str]) -> list[Row]:
    """The rows that hold anything, as texts, all of one width."""
    with _chosen_sheet(path, sheet, headings) as chosen:
        rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in _rows(chosen)]
    place = header_place(rows, headings)
    # A note to the right of a table is in no column of it.
    measured = rows if place is None else [rows[place]]
    width = max((filled_width(row.cells) for row in measured), default=0)
    return [Row(line, (cells + [""] * width)[:width]) for line, cells in rows]


class ExcelTable(FileFormat):
    """One sheet. Its values come back with their types and number formats, and text stays text."""

    is_table = True
    is_compressible = False

    _title = "predictions"

    def read(self, path: Path, headings: Sequence[str]) -> Iterator[FileRow]:
        with _chosen_sheet(path, self.sheet, headings) as sheet:
            self._title = sheet.title
            header, body = header_and_body(path, _rows(sheet), headings)
            names = tuple(header.cells[: filled_width(header.cells)])
            for row in body:
                assert isinstance(row, _SheetRow)
                if filled_width(row.cells) > len(names):
                    raise UserError(
                        f"{path}, row {row.line}: a cell lies to the right of the header. Give "
                        "its column a name."
                    )
                values = [_formatted(cell) for cell in row.stored] + [None] * len(names)
                yield FileRow(f"row {row.line}", names, values[: len(names)])

    def write(self, path: Path, rows: Iterable[FileRow]) -> None:
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        try:
            for number, row in enumerate(under_one_header(rows), 2):
                if number == 2:
                    sheet.title, sheet.freeze_panes = self._title, "A2"
                    sheet.append([_cell(sheet, name, "the header") for name in row.names])
                if number > MAX_ROWS:
                    raise UserError(f"An Excel sheet holds {MAX_ROWS:,} rows. Write a .csv file.")
                sheet.append([_cell(sheet, value, row.place) for value in row.cells])
        finally:
            book.save(path)  # also after an error, since only this removes its temporary file


@contextmanager
def _chosen_sheet(path: Path, name: str | None, headings: Sequence[str]) -> Iterator[Any]:
    """The named sheet, or else the only visible one that has one of `headings`."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise UserError(f"{path} unpacks to over {MAX_BYTES // 2**30} GiB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # of styles and the like, which aren't read
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            if name and name not in sheets:
                raise UserError(f"{path} has no sheet '{name}'. {choices(name, sheets)}")
            sheet = sheets[name] if name else _only_fitting(path, list(sheets.values()), headings)
            _refuse_uncomputed_formulas(path, sheet)
            yield sheet
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise UserError(
            f"{path} is not a whole Excel workbook, or has a password. Save it again as .xlsx."
        ) from error


def _refuse_uncomputed_formulas(path: Path, sheet: Any) -> None:
    """A program may write a formula without its value, which would be read as an empty cell."""
    with sheet._get_source() as xml:  # openpyxl shows either the formulas or their values
        tail = b""
        while block := xml.read(2**20):
            if found := _UNCOMPUTED_FORMULA.search(tail + block):
                raise UserError(
                    f"{path}: the formula in {found[1].decode()} has never been computed. Open the "
                    "file in a spreadsheet program, and save it."
                )
            tail = block[-(2**14) :]


def _only_fitting(path: Path, sheets: list[Any], headings: Sequence[str]) -> Any:
    filled = [s for s in sheets if s.sheet_state == "visible" and next(_rows(s), None)] or sheets
    fitting = [sheet for sheet in filled if header_place(_rows(sheet), headings) is not None]
    if len(fitting if headings else filled) > 1:
        titles = ", ".join(sheet.title for sheet in fitting or filled)
        raise UserError(
            f"{path} has several such tables: {titles}. Set the reader's `sheet`, or --sheet for "
            "`predict`."
        )
    return (fitting or filled)[0]


def _rows(sheet: Any) -> Iterator[_SheetRow]:
    sheet.reset_dimensions()  # some programs state a size that leaves rows out
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = _SheetRow(number, ["" if cell.value is None else str(cell.value) for cell in cells])
        row.stored = cells
        if any(map(str.strip, row.cells)):
            yield row


def _formatted(cell: Any) -> Any:
    """A cell's value. A number or a date remembers its format, by which 7 may be shown as 007."""
    value = cell.value
    formatted: _Formatted
    if isinstance(value, datetime):
        is_day = value.time() == time() and "h" not in cell.number_format.lower()
        day, clock = value.date(), value.time()
        formatted = _Date.fromordinal(day.toordinal()) if is_day else _Datetime.combine(day, clock)
    elif type(value) in (int, float) and cell.number_format != "General":
        formatted = _Int(value) if isinstance(value, int) else _Float(value)
    else:
        return value
    formatted.number_format = cell.number_format
    return formatted


class _Formatted:
    number_format: str


class _Int(_Formatted, int):
    pass


class _Float(_Formatted, float):
    pass


class _Date(_Formatted, date):
    pass


class _Datetime(_Formatted, datetime):
    pass


def _cell(sheet: Any, value: Any, place: str) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    value = as_cell(value)
    if not _is_held_exactly(value):
        value = str(value)
        if len(value) > MAX_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(value):
            raise UserError(
                f"{place}: an Excel cell can't hold control characters, or over "
                f"{MAX_CHARACTERS:,} characters. Write a .csv file."
            )
    cell = WriteOnlyCell(sheet, value)
    if isinstance(value, str):
        cell.data_type = "s"  # or a text that begins with = would be a formula
    if number_format := getattr(value, "number_format", None):
        cell.number_format = number_format
    return cell


def _is_held_exactly(value: Any) -> bool:
    """Whether Excel has a type for it, other than text."""
    if isinstance(value, int | Decimal):
        return len(str(value).lstrip("-").replace(".", "")) <= _EXACT_DIGITS
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, datetime | time):
        return value.tzinfo is None
    return value is None or isinstance(value, date | timedelta)
