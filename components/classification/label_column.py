"""The cells of a table's column of labels -> a class, a LabelSet or a number for each row."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, Literal, Self

from components.classification.table_rows import Cell, Null
from components.text.formats.written_lists import written_list
from components.text.labels import LabelSet, commonest_case, each_label
from pipeline.contracts.file_format import cell_text
from pipeline.contracts.fingerprint import normalize_unicode
from pipeline.errors import UserError

LabelType = Literal["class", "list", "number"]
Label = str | LabelSet | float | None
Cells = Mapping[str, Cell]
"""By the id of their row."""

_IS_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?").fullmatch
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}").fullmatch
_SEPARATORS, _RARE_SEPARATORS = ",;|", " /+#&"
_MOST_NUMBERED_CLASSES = 20
"""More whole numbers than this are taken for classes only if they count up from 0 or 1."""
_IS_SUMMARY = re.compile(
    r"(grand |sub)?total|sum|average|avg|mean|median|summe|gesamt|mittelwert|итого|всего|среднее"
).fullmatch


@dataclass(frozen=True)
class LabelColumn:
    """How a column is read. The fields are the settings of `table_reader`."""

    label_type: LabelType | None
    label_separator: str | None
    label_names: Sequence[str] | None

    def settled(self, path: Path, cells: Cells) -> Self:
        """With its `label_type`. Raises rather than take lists or numbers for classes."""
        if self.label_type:
            return self
        if self.label_separator or any(_as_list(cell) is not None for cell in cells.values()):
            return replace(self, label_type="list")
        texts = {row: _plain(cell) for row, cell in cells.items() if isinstance(cell, str) and cell}
        doubts = list(_separated(texts))
        if not self.label_names:
            doubts += _numeric(texts)
        if doubts:
            row = doubts[0][0]
            raise UserError(
                f"{path}, row {row}: the label '{texts[row][:60]}' may be no plain class. "
                f"{' '.join(remedy for _, remedy in doubts)} If it is a class as it stands, pass "
                "--reader label_type=class."
            )
        return replace(self, label_type="class")

    def read(self, path: Path, cells: Cells) -> list[Label]:
        """Each row's label. None stands for a row that nobody has labelled."""
        if not any(cell != "" for cell in cells.values()):
            return [None] * len(cells)
        if self.label_type == "number":
            _refuse_thousands(path, cells)
        elif self.label_type == "list":
            cells = self._without_indicators(path, cells)
        labels = []
        for row, cell in cells.items():
            try:
                labels.append(self._label(cell))
            except UserError as error:
                raise UserError(f"{path}, row {row}: {error}") from error
        if self.label_type == "list":
            _refuse_another_separator(path, dict(zip(cells, labels, strict=True)))
        return labels

    def _without_indicators(self, path: Path, cells: Cells) -> Cells:
        """If all rows are like `[0, 1, 1]`, each becomes the places of its ones."""
        lists = {row: _as_list(cell) or [] for row, cell in cells.items() if cell != ""}
        width, *other_widths = set(map(len, lists.values()))
        if width < 2 or other_widths or any(i not in (0, 1) for x in lists.values() for i in x):
            return cells
        if self.label_names and len(self.label_names) != width:
            raise UserError(
                f"{path}: each row has a 0 or a 1 for {width} labels, and there are "
                f"{len(self.label_names)} `label_names`. Give a name for each."
            )
        return {**cells, **{row: [*compress(range(width), ones)] for row, ones in lists.items()}}

    def _label(self, cell: Cell) -> Label:
        if self.label_type != "list":
            if not isinstance(cell, str):
                raise UserError(f"give one {self.label_type} as the label, not several.")
            if not cell:
                return None
            return _number(cell) if self.label_type == "number" else self._named(cell)
        items = _as_list(cell)
        if items is None and isinstance(cell, str):
            if isinstance(cell, Null) or not (cell or self.label_separator):
                return None
            items = [*cell.split(self.label_separator)] if self.label_separator else [cell]
        if items is None or any(isinstance(item, list | dict) for item in items):
            raise UserError('give its labels as a plain list, as in ["fee", "delivery"].')
        return LabelSet(self._named(text) for text in map(cell_text, items) if text)

    def _named(self, cell: str) -> str:
        label, names = _plain(cell), self.label_names
        if not names or label in names:
            return label
        if not (label.isdecimal() and int(label) < len(names)):
            raise UserError(
                f"the label '{label[:40]}' is none of the `label_names`, whose numbers run from 0 "
                f"to {len(names) - 1}."
            )
        return names[int(label)]


def in_commonest_case(labels: Sequence[Label]) -> list[Label]:
    """Labels that differ in letter case alone become one."""
    usual = commonest_case(each_label(labels))

    def respelt(label: Label) -> Label:
        if isinstance(label, LabelSet):
            return LabelSet(usual[name] for name in label)
        return usual[label] if isinstance(label, str) else label

    return list(map(respelt, labels))


def summary_rows(captions: Sequence[str], labels: Sequence[Label]) -> int:
    """How many of the last rows are a spreadsheet's total, mean or the like of the numbers."""
    for count, (caption, last) in enumerate(zip(captions[::-1], labels[::-1], strict=True)):
        above = [label for label in labels[: -count - 1] if isinstance(label, float)]
        if not isinstance(last, float) or len(set(above)) < 3:
            return count
        is_sum = len(caption.split()) <= 2 and math.isclose(last, sum(above))
        if not (is_sum or _IS_SUMMARY(caption.casefold().strip(" :"))):
            return count
    return 0


def _plain(cell: str) -> str:
    """A spreadsheet or pandas may have written 1 as 1.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(normalize_unicode("NFKC", cell).split()))


def _as_list(cell: Cell) -> list[Any] | None:
    if isinstance(cell, str):
        return written_list(cell)
    return cell if isinstance(cell, list) else None


def _number(cell: str) -> float:
    text = normalize_unicode("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if not (_IS_NUMBER(text) and math.isfinite(number := float(text.replace(",", ".")))):
        raise UserError(f"the label '{cell[:40]}' is no number. Write one, or empty the cell.")
    return number


def _refuse_thousands(path: Path, cells: Cells) -> None:
    """`1,200` needs another cell to show a decimal comma, and `1.200` must not stand by `850`."""
    texts = {row: cell for row, cell in cells.items() if isinstance(cell, str) and _IS_NUMBER(cell)}
    commas, points = ([row for row, text in texts.items() if mark in text] for mark in ",.")
    has_hundreds = any(len(text) == 3 and text.isdecimal() for text in texts.values())
    doubtful = [row for row in commas if _MAY_BE_THOUSANDS(texts[row])]
    if doubtful != commas and not points:
        doubtful = []
    if (commas or has_hundreds) and all(_MAY_BE_THOUSANDS(texts[row]) for row in points):
        doubtful += points
    if doubtful:
        raise UserError(
            f"{path}, row {doubtful[0]}: the mark in '{texts[doubtful[0]]}' may be for decimals or "
            "thousands. Write the numbers with a decimal point, and without marks for thousands."
        )


def _refuse_another_separator(path: Path, labels: Mapping[str, Label]) -> None:
    """As when a test file joins its labels otherwise than the training data did."""
    first_rows = {name: row for row in reversed(list(labels)) for name in each_label([labels[row]])}
    for name, row in first_rows.items():
        for separator in _SEPARATORS:
            if len(parts := _parts(name.split(separator))) > 1 and parts <= first_rows.keys():
                raise UserError(
                    f"{path}, row {row}: '{name[:60]}' seems to be several labels. Pass "
                    f"--reader label_separator='{separator}', and use just that one in the file."
                )


def _separated(texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A row, with a remedy, if its cell seems to join labels that occur apart elsewhere."""
    first_rows = {text.casefold(): row for row, text in reversed(list(texts.items()))}
    for separator in _SEPARATORS + _RARE_SEPARATORS:
        split = {text: _parts(text.split(separator)) for text in reversed(first_rows)}
        counts = Counter(part for parts in split.values() for part in parts)
        for text, parts in split.items():
            if separator in _SEPARATORS:
                is_joined = any(counts[part] > 1 for part in parts)
            else:  # common within a class's name
                is_joined = parts <= first_rows.keys()
            if len(parts) > 1 and is_joined:
                setting = "\"' '\"" if separator == " " else f"'{separator}'"
                yield (
                    first_rows[text],
                    f"For several labels, pass --reader label_separator={setting}.",
                )
                return


def _parts(pieces: Iterable[str]) -> set[str]:
    return set(filter(None, map(str.strip, pieces)))


def _numeric(texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A row, with a remedy, if the column seems to hold measurements."""
    numbers = {row: float(t.replace(",", ".")) for row, t in texts.items() if _IS_NUMBER(t)}
    distinct = set(numbers.values())
    if len(distinct) < 3 or len(numbers) < 0.8 * len(texts):
        return
    fractions = [row for row, number in numbers.items() if not number.is_integer()]
    counts_up = -1 <= min(distinct) <= 1 and max(distinct) < 1.5 * len(distinct)
    if fractions or (len(distinct) > _MOST_NUMBERED_CLASSES and not counts_up):
        remedy = (
            "To predict numbers, train `regress_tfidf` or `regress_transformer`; to score them, "
            "pass --reader label_type=number."
        )
        yield next(iter(fractions or numbers)), remedy
