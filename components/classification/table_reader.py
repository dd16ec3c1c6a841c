"""The reader for labelled texts in a table."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from components.text.files import format_suffix
from components.text.json_files import JSON_SUFFIXES, json_values
from components.text.labels import commonest_case
from components.text.normaliser import fingerprint
from components.text.tables import read_rows
from pipeline.contracts import Finding, Reader, Record
from pipeline.errors import UserError, choices

log = logging.getLogger(__name__)

NO_LABEL = "no label"
NO_TEXT = "empty text"
RESPELT = "label put in its commonest letter case"

_MOST_ROWS_ABOVE_THE_HEADER = 20
_IS_ID = re.compile(r"id|idx|index|unnamed:.*").fullmatch
_SEVERAL = "\0list"
Cells = dict[str, str]


class TableReader(Reader):
    """A CSV, TSV or JSON Lines table with a text, or two, and a label in each row.

    Labels are text, and are read as written; `NA` is one. A row without a label is neither trained
    on nor scored. Repeated texts are one group. With two texts, `text` holds the pair.

    Args:
        text_column: Its name in the header, in any letter case.
        label_column: By default `label`, or else the only other column.
        second_text_column: For pairs. By default `second_text`, if the table has it.
    """

    columns = ("text", "label")

    def __init__(
        self,
        text_column: str = "text",
        label_column: str | None = None,
        second_text_column: str | None = None,
    ) -> None:
        self._text, self._label, self._second = text_column, label_column, second_text_column

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each row. Its id is its line."""
        is_json = format_suffix(path) in JSON_SUFFIXES
        rows = list(_json_rows(path) if is_json else _separated_rows(path, _key(self._text)))
        names = list(dict.fromkeys(name for _, cells in rows for name in cells))
        text, second, label = self._chosen(path, names) if rows else ("", "", "")
        usual = commonest_case(_label(cells.get(label, "")) for _, cells in rows)
        for name, cells in rows:
            texts = [cells.get(column, "") for column in (text, second) if column]
            own = _label(cells.get(label, ""))
            if _SEVERAL in (own, *texts):
                raise UserError(f"{path}, row {name}: give one text and one label, not several.")
            spelt = usual[own]
            notes = {NO_LABEL: not own, NO_TEXT: not all(texts), RESPELT: spelt != own}
            values = tuple(texts) if second else texts[0], spelt or None
            yield Record(
                name,
                fingerprint("\0".join(texts)),
                dict(zip(self.columns, values, strict=True)),
                [note for note, holds in notes.items() if holds],
            )

    def audit(self, records: Sequence[Record]) -> Iterator[Finding]:
        """The labels' sizes, and texts that have several labels."""
        counts = Counter(record.values["label"] for record in records if record.values["label"])
        if sizes := counts.most_common():
            ends = (f"'{label}' {count:,}" for label, count in (sizes[0], sizes[-1]))
            yield Finding("{} labels, from {} to {}".format(len(sizes), *ends))
        kinds = Counter(group for group, _ in {(r.group, r.values["label"]) for r in records})
        yield Finding(
            "same text, another label", [n for n, r in enumerate(records) if kinds[r.group] > 1]
        )

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str]:
        """The texts, and both labels."""
        shown = {**record.values, "predicted": outputs.get("predicted")}
        return {name: str(value) for name, value in shown.items() if value is not None}

    def _chosen(self, path: Path, names: list[str]) -> tuple[str, str, str]:
        """The columns of the text, the second text and the label; empty for one that is absent."""
        for parameter, name in (
            ("text_column", self._text),
            ("second_text_column", self._second),
            ("label_column", self._label),
        ):
            if name and _key(name) not in names:
                raise _missing(path, name, parameter, names)
        text, second = _key(self._text), _key(self._second or "second_text")
        others = [name for name in names if name not in (text, second) and not _IS_ID(name)]
        label = _key(self._label or "label")
        if label not in names and len(others) > 1:
            raise _missing(path, label, "label_column", others)
        if label not in names and others:
            log.info("%s: the labels are read from the column '%s'.", path, label := others[0])
        return text, second * (second in names), label


def _separated_rows(path: Path, text: str) -> Iterator[tuple[str, Cells]]:
    rows = read_rows(path, lambda cell: _key(cell) == text)
    top = [list(map(_key, row.cells)) for row in rows[:_MOST_ROWS_ABOVE_THE_HEADER]]
    if not top:
        return
    names = next((cells for cells in top if text in cells), None)
    if names is None:
        raise _missing(path, text, "text_column", max(top[:3], key=len))
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UserError(f"{path}: the header has '{twice[0]}' twice. Rename one.")
    width = 1 + max(place for place, name in enumerate(names) if name)
    for line, cells in rows[top.index(names) + 1 :]:
        if any(cells[width:]) or len(cells) < width:
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}. Put a "
                "text in quotes if it holds the separator or a line break."
            )
        if list(map(_key, cells)) != names:  # files that were joined repeat the header
            yield str(line), {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _json_rows(path: Path) -> Iterator[tuple[str, Cells]]:
    for line, value in json_values(path):
        is_list = isinstance(value, list)
        for number, row in enumerate(value if is_list else [value], 1):
            if not isinstance(row, dict):
                raise UserError(f'{path}, line {line}: write {{"text": ..., "label": ...}}.')
            cells = {_key(name): _cell(item) for name, item in row.items()}
            yield f"{line}:{number}" if is_list else str(line), cells


def _cell(value: object) -> str:
    """NaN, the one value that differs from itself, is how pandas writes a blank."""
    if isinstance(value, list | dict):
        return _SEVERAL
    return "" if value is None or value != value else str(value).strip()


def _key(name: str) -> str:
    return "_".join(name.casefold().replace("\ufeff", "").split())


def _label(cell: str) -> str:
    """A spreadsheet or pandas may have written 1 as 1.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(unicodedata.normalize("NFKC", cell).split()))


def _missing(path: Path, name: str, parameter: str, names: Sequence[str]) -> UserError:
    return UserError(
        f"{path} has no column '{name}'. {choices(name, [n[:30] for n in names[:20] if n])} "
        f"Give the file a header with that name, or set the reader's `{parameter}`."
    )
