"""Tables in binary formats."""

import openpyxl


def workbook(name, sheets, formats=None):
    """`sheets` maps a title to its rows, and `formats` a cell of the last sheet to its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(name)
    return name
