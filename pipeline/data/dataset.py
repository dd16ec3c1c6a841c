"""One named set of examples, in memory."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from pipeline.config.specs import SetSpec
from pipeline.contracts import Columns, Reader, Record
from pipeline.data.overlap import ExampleIndex
from pipeline.runs.manifest import SetSummary


@dataclass(frozen=True)
class DataSet:
    """The examples of one named set.

    Attributes:
        available: Their number before sampling.
        overlapping: The rows of a scored set that also shaped the model.
    """

    spec: SetSpec
    reader: Reader
    records: list[Record]
    sha256: str
    available: int
    overlapping: frozenset[int] = frozenset()

    @cached_property
    def index(self) -> ExampleIndex:
        """To look other sets' examples up in."""
        return ExampleIndex.of(self.records, with_borrowed=self.spec.split == "train")

    def columns(self) -> Columns:
        """The reader's columns, and `id`."""
        columns = {name: [r.values[name] for r in self.records] for name in self.reader.columns}
        columns = {"id": [record.id for record in self.records]} | columns
        return {self.spec.renamed(name): column for name, column in columns.items()}

    def groups(self) -> set[str]:
        """The groups that its examples belong to."""
        return {record.group for record in self.records}

    def notes(self) -> Counter[str]:
        """How many examples carry each of the reader's notes."""
        return Counter(note for record in self.records for note in dict.fromkeys(record.notes))

    def summary(self) -> SetSummary:
        """Its entry in a run's manifest."""
        return SetSummary(
            source=self.spec.keys.source,
            sha256=self.sha256,
            examples=len(self.records),
            available=self.available,
            notes=dict(self.notes()),
            layout=dict(self.reader.layout),
        )

    def size(self) -> str:
        """Its name and its number of examples, in words."""
        size = f"{self.spec.full_name}: {len(self.records):,} examples"
        if len(self.records) < self.available:
            size += f" sampled from {self.available:,}"
        return size + (", held out" if self.spec.held_out else "")

    def __str__(self) -> str:
        return "; ".join([self.size(), *(f"{note}: {n:,}" for note, n in self.notes().items())])
