"""Named sets: fetching, reading, holding out by group, and nested sampling."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import download
from pipeline.building import build
from pipeline.config.specs import Config, SetSpec
from pipeline.contracts import Columns, Reader, Record
from pipeline.errors import UserError


@dataclass(frozen=True)
class DataSet:
    """The examples of one named set. `available` is their number before sampling."""

    spec: SetSpec
    reader: Reader
    records: list[Record]
    sha256: str
    available: int

    def columns(self) -> Columns:
        """The reader's columns, and `id`."""
        columns = {name: [r.values[name] for r in self.records] for name in self.reader.columns}
        return {"id": [record.id for record in self.records]} | columns

    def groups(self) -> set[str]:
        """The groups that its examples belong to."""
        return {record.group for record in self.records}

    def notes(self) -> Counter[str]:
        """How many examples carry each of the reader's notes."""
        return Counter(note for record in self.records for note in dict.fromkeys(record.notes))

    def summary(self) -> dict[str, Any]:
        """Its entry in a manifest."""
        return {
            "source": self.spec.keys.source,
            "sha256": self.sha256,
            "examples": len(self.records),
            "available": self.available,
            "notes": dict(self.notes()),
        }

    def __str__(self) -> str:
        size = f"{len(self.records):,} examples"
        if len(self.records) < self.available:
            size += f" sampled from {self.available:,}"
        size += ", held out" if self.spec.held_out else ""
        notes = [f"{note}: {count:,}" for note, count in self.notes().items()]
        return "; ".join([f"{self.spec.label}: {size}", *notes])


def load_sets(config: Config, *splits: str) -> list[DataSet]:
    """The sets of the given splits, or of all. Ask for `train` to get what it holds out."""
    specs = config.sets(*splits)
    missing = [spec for spec in specs if not spec.held_out and _is_missing(spec.keys.source)]
    if missing:
        lines = [f"{spec.place / 'source'}: {spec.keys.source} does not exist." for spec in missing]
        raise UserError("\n".join([*lines, "Correct the path, or write dataset:part."]))
    sets = [_read(spec) for spec in specs if not spec.held_out]
    if any(spec.held_out for spec in specs):
        sets = _hold_out(sets, config.holdout, config.data_seed)
    return [data if data.spec.held_out else _sample(data, config.data_seed) for data in sets]


def leaks(sets: Sequence[DataSet]) -> Iterator[str]:
    """A sentence for each scored set that shares groups with a train set."""
    trained = {data.spec.label: data.groups() for data in sets if data.spec.split == "train"}
    for data in sets:
        for label, groups in trained.items() if data.spec.split != "train" else ():
            if shared := sum(record.group in groups for record in data.records):
                yield (
                    f"{shared:,} of the {len(data.records):,} examples of {data.spec.label} share "
                    f"their context or document with {label}. Its scores will be too high."
                )


def _is_missing(source: str) -> bool:
    return not download.is_reference(source) and not Path(source).exists()


def _local_path(spec: SetSpec) -> Path:
    if not download.is_reference(spec.keys.source):
        return Path(spec.keys.source)
    try:
        return download.fetch(download.find(spec.keys.source))
    except download.DownloadError as error:
        raise UserError(f"{spec.place}: {error}") from error


def _read(spec: SetSpec) -> DataSet:
    path = _local_path(spec)
    reader = build(spec.reader)
    records = list(reader.read(path))
    if not records:
        raise UserError(f"{spec.place}: {path} holds no examples. Name another source.")
    return DataSet(spec, reader, records, download.sha256(path), len(records))


def _hold_out(sets: list[DataSet], share: float, seed: int) -> list[DataSet]:
    """A group held out of one train set leaves them all, so two sets on one corpus can't leak."""
    train = [data for data in sets if data.spec.split == "train"]
    held: set[str] = set()
    for data in train:
        groups = sorted(data.groups(), key=lambda group: _rank(seed, group))
        if len(groups) < 2:
            raise UserError(
                f"{data.spec.place}: all its examples share one context or document, so none can "
                "be held out. Add more, name a valid set, or pass --set data.holdout=0."
            )
        held.update(groups[: min(max(1, round(share * len(groups))), len(groups) - 1)])

    def part(data: DataSet, held_out: bool) -> DataSet:
        records = [record for record in data.records if (record.group in held) == held_out]
        if not records:
            raise UserError(f"{data.spec.place}: the holdout takes all of it. Lower data.holdout.")
        spec = replace(data.spec, split="valid", held_out=True) if held_out else data.spec
        return replace(data, spec=spec, records=records, available=len(records))

    others = [data for data in sets if data.spec.split != "train"]
    return [part(data, held_out) for held_out in (False, True) for data in train] + others


def _rank(seed: int, group: str) -> bytes:
    return hashlib.sha256(f"{seed} {group}".encode(errors="surrogatepass")).digest()


def _sample(data: DataSet, seed: int) -> DataSet:
    """The first examples of one seeded order, so a smaller sample lies inside a larger one."""
    keys, total = data.spec.keys, len(data.records)
    count = min(max(1, round(keys.fraction * total)), keys.limit or total)
    generator = random.Random(seed)
    # `random()` is the one method whose sequence Python promises to keep.
    order = sorted(range(total), key=lambda _: generator.random())
    return replace(data, records=[data.records[index] for index in sorted(order[:count])])
