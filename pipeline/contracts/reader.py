"""Readers, which parse a user's files into examples."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pipeline.contracts.columns import Columns, to_json
from pipeline.contracts.component import Component
from pipeline.contracts.hooks import Finding


class Record(NamedTuple):
    """One example from a Reader.

    Attributes:
        id: Names the example in messages, reports and prediction files.
        values: Its entry in each of the reader's `columns`. A missing label is None.
        group: Examples of one group, such as the questions on one context, never fall on both
            sides of a split. Its name also decides the fold that it is dealt to.
        notes: What was repaired or is odd. The engine counts and reports them.
        borrows: Other groups whose text it shows. It is not trained on while one is held out.
        text: The running text that a model could memorise. By its `fingerprint` the engine finds
            the example in other sets, whatever their readers.
    """

    id: str
    group: str
    values: Mapping[str, Any]
    notes: Sequence[str] = ()
    borrows: Sequence[str] = ()
    text: str = ""

    def touches(self, groups: Container[str]) -> bool:
        """Whether it shows any text of those groups."""
        return any(group in groups for group in (self.group, *self.borrows))


@dataclass(frozen=True)
class Marked:
    """A text in a report, with spans of it marked. Each span is a start and an end."""

    text: str
    gold: Sequence[tuple[int, int]] = ()
    predicted: Sequence[tuple[int, int]] = ()


class Reader(Component):
    """Parses a file or a folder into Records. Define `columns` and `read`.

    The engine fetches the source, and afterwards samples, splits and checks the records. A reader
    raises UserError, with the file and the line, for anything that it can't read for certain.

    Attributes:
        columns: The names of the columns that it gives, which are the keys of a record's values.
        layout: What `read` found the file's layout to be, such as the column of the labels. Under
            `input_columns`, `predict` looks for the table's columns that make up each input, as in
            `{"text": {"text": "question", "second_text": "passage"}}`.
        training_layout: For a valid or test set, the `layout` of the training data. The engine sets
            it, so that a reader need not guess differently for two files.
    """

    kind = "reader"
    columns: Sequence[str] = ()
    layout: Mapping[str, Any] = {}
    training_layout: Mapping[str, Any] = {}

    per_file_settings: ClassVar[Sequence[str]] = ()
    """Settings that are expected to differ from file to file, and whose default suits any."""

    def read(self, path: Path) -> Iterable[Record]:
        """The records of the file or folder at `path`."""
        raise NotImplementedError

    def write_predictions(self, stem: Path, records: Sequence[Record], outputs: Columns) -> Path:
        """Write the chain's `outputs` to `stem` plus a suffix, and return that path.

        Override it to write the data set's official format in place of JSON Lines.
        """
        path = stem.with_name(f"{stem.name}.jsonl")
        with path.open("w", encoding="utf-8") as file:
            for record, *row in zip(records, *outputs.values(), strict=True):
                print(to_json({"id": record.id, **dict(zip(outputs, row, strict=True))}), file=file)
        return path

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str | Marked]:
        """An example and the chain's outputs for it, as a report lists the worst errors."""
        values = {**record.values, **{f"{name} (output)": v for name, v in outputs.items()}}
        return {name: v if isinstance(v, str) else to_json(v) for name, v in values.items()}

    def audit(self, records: Sequence[Record]) -> Iterable[Finding]:
        """For `check --data`: what is odd in a set, beyond the records' own notes."""
        return ()
