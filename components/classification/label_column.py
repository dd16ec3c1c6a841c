"""The cells of a table's column of labels -> a class, a LabelSet or a number for each row."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from components.classification.table_rows import Cell
from components.text.labels import LabelSet, commonest_case, each_label
from pipeline.contracts.file_format import cell_text
from pipeline.contracts.fingerprint import normalize_unicode
from pipeline.errors import UserError

LabelType = Literal["class", "list", "number"]
Label = str | LabelSet | float | None
Cells = Mapping[str, Cell]
"""By the id of their row."""

_IS_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?").fullmatch
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}").fullmatch
_SEPARATORS, _RARE_SEPARATORS = ",;|", " /+#&"
_MOST_NUMBERED_CLASSES = 20
"""More whole numbers than this are taken for classes only if they count up from 0 or 1."""
_LONGEST_WRITTEN_LIST = 100_000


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
        labels = []
        for row, cell in cells.items():
            try:
                labels.append(self._label(cell))
            except UserError as error:
                raise UserError(f"{path}, row {row}: {error}") from error
        return labels

    def _label(self, cell: Cell) -> Label:
        if self.label_type != "list":
            if not isinstance(cell, str):
                raise UserError(f"give one {self.label_type} as the label, not several.")
            if not cell:
                return None
            return _number(cell) if self.label_type == "number" else self._named(cell)
        items = _as_list(cell)
        if items is None and isinstance(cell, str):
            if not (cell or self.label_separator):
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


def ends_in_total(labels: Sequence[Label]) -> bool:
    """Whether the last is the sum or the mean of the numbers above it, as under a spreadsheet."""
    above, last = [label for label in labels[:-1] if isinstance(label, float)], labels[-1]
    if not isinstance(last, float) or len(set(above)) < 3:
        return False
    return any(math.isclose(last, sum(above) / count) for count in (1, len(above)))


def _plain(cell: str) -> str:
    """A spreadsheet or pandas may have written 1 as 1.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(normalize_unicode("NFKC", cell).split()))


def _as_list(cell: Cell) -> list[Any] | None:
    """A list, also as `predict` and pandas write one into a cell."""
    if isinstance(cell, str) and cell[:1] == "[" and len(cell) < _LONGEST_WRITTEN_LIST:
        for parse, text in ((json.loads, cell), (ast.literal_eval, _with_commas(cell))):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parsed if isinstance(parsed := parse(text), list) else None
    return cell if isinstance(cell, list) else None


def _with_commas(written: str) -> str:
    """NumPy writes `['a' 'b']`, which Python would read as one label."""
    return re.sub(r"""(?<=['"])\s+(?=['"])""" if "'" in written else r"(?<=\d)\s+", ",", written)


def _number(cell: str) -> float:
    text = normalize_unicode("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if not (_IS_NUMBER(text) and math.isfinite(number := float(text.replace(",", ".")))):
        raise UserError(f"the label '{cell[:40]}' is no number. Write one, or empty the cell.")
    return number


def _refuse_thousands(path: Path, cells: Cells) -> None:
    """A comma is a decimal one only if some cell shows that, and none has a point."""
    texts = {row: cell for row, cell in cells.items() if isinstance(cell, str)}
    with_comma = [row for row, text in texts.items() if "," in text and _IS_NUMBER(text)]
    doubtful = [row for row in with_comma if _MAY_BE_THOUSANDS(texts[row])]
    if doubtful and (doubtful == with_comma or any("." in text for text in texts.values())):
        raise UserError(
            f"{path}, row {doubtful[0]}: the comma in '{texts[doubtful[0]]}' may mark decimals or "
            "thousands. Write the numbers with a point, and without marks for thousands."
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
