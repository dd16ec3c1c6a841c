"""Named sets: fetching, reading, holdouts and folds by group, and nested sampling."""

import hashlib
import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import download
from pipeline.building import build
from pipeline.config.specs import Config, SetSpec
from pipeline.contracts import Columns, Reader, Record
from pipeline.errors import UserError

log = logging.getLogger(__name__)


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
        columns = {"id": [record.id for record in self.records]} | columns
        return {self.spec.renamed(name): column for name, column in columns.items()}

    def groups(self) -> set[str]:
        """The groups that its examples belong to."""
        return {record.group for record in self.records}

    def shown_groups(self) -> set[str]:
        """Those whose text it shows, also where that is only borrowed."""
        return {group for record in self.records for group in (record.group, *record.borrows)}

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

    def size(self) -> str:
        """Its name and its number of examples, in words."""
        size = f"{self.spec.label}: {len(self.records):,} examples"
        if len(self.records) < self.available:
            size += f" sampled from {self.available:,}"
        return size + (", held out" if self.spec.held_out else "")

    def __str__(self) -> str:
        return "; ".join([self.size(), *(f"{note}: {n:,}" for note, n in self.notes().items())])


def load_sets(config: Config, *splits: str) -> list[DataSet]:
    """The sets of the given splits, or of all."""
    wanted = config.sets(*splits)
    with_train = any(spec.held_out or spec.split == "train" for spec in wanted)
    specs = [s for s in config.sets() if s in wanted or (with_train and s.split == "train")]
    require_sources(specs)
    sets = {spec.label: _read(spec) for spec in specs if not spec.held_out}
    tested = {group for d in sets.values() if d.spec.split == "test" for group in d.groups()}
    for spec in (spec for spec in specs if spec.split == "train" and config.is_raw(spec)):
        sets[spec.label] = _without(sets[spec.label], tested, "hold a test example")
    for split, choose in (("test", _fold_groups), ("valid", _holdout_groups)):
        parts = [spec for spec in config.sets(split) if spec.held_out and with_train]
        held = choose([sets[f"train.{spec.base_name}"] for spec in parts], config)
        sets |= _held_out(sets, parts, held)
    chosen = [sets[spec.label] for spec in wanted]
    return [data if data.spec.held_out else _sample(data, config.data_seed) for data in chosen]


def require_sources(specs: Sequence[SetSpec]) -> None:
    """Raise unless every source that is a path exists."""
    lines = [
        f"{spec.place / key}: {source} does not exist."
        for spec in specs
        for key, source in spec.sources.items()
        if not spec.held_out and _is_missing(source)
    ]
    if lines:
        raise UserError("\n".join([*lines, "Correct the path, or write dataset:part."]))


def _is_missing(source: str) -> bool:
    return not download.is_reference(source) and not Path(source).exists()


def _local_path(spec: SetSpec, source: str) -> Path:
    if not download.is_reference(source):
        return Path(source)
    try:
        return download.fetch(download.find(source))
    except download.DownloadError as error:
        raise UserError(f"{spec.place}: {error}") from error


def _read(spec: SetSpec) -> DataSet:
    path = _local_path(spec, spec.keys.source)
    reader = build(spec.reader)
    records = list(reader.read(path))
    if not records:
        raise UserError(f"{spec.place}: {path} holds no examples. Name another source.")
    data = DataSet(spec, reader, records, download.sha256(path), len(records))
    barred = reader.read(_local_path(spec, spec.keys.without)) if spec.keys.without else ()
    return _without(data, {record.group for record in barred}, "are in `without`")


def _without(data: DataSet, groups: set[str], why: str) -> DataSet:
    records = [record for record in data.records if not record.touches(groups)]
    if not records:
        raise UserError(f"{data.spec.place}: all its examples {why}. Name another source.")
    if count := len(data.records) - len(records):
        log.info("%s: %d examples %s, and are left out.", data.spec.label, count, why)
    return replace(data, records=records, available=len(records))


def _holdout_groups(train: list[DataSet], config: Config) -> set[str]:
    held: set[str] = set()
    for data in train:
        groups = _shuffled_groups(data, str(config.data_seed))
        if len(groups) < 2:
            raise UserError(
                f"{data.spec.place}: all its examples share one text or document, so none can "
                "be held out. Add more, name a valid set, or pass --set data.holdout=0."
            )
        held.update(groups[: min(max(1, round(config.holdout * len(groups))), len(groups) - 1)])
    return held


def _fold_groups(train: list[DataSet], config: Config) -> set[str]:
    """Groups are dealt to the folds in turn. One that two sets share is dealt once."""
    folds = config.folds or 1
    fold_of: dict[str, int] = {}
    for data in sorted(train, key=lambda data: data.spec.label):
        groups = _shuffled_groups(data, f"{config.data_seed} folds")
        if len(groups) < folds:
            raise UserError(
                f"{data.spec.place}: its {len(groups)} texts or documents can't make {folds} "
                "folds. Use fewer folds."
            )
        for index, group in enumerate(groups):
            fold_of.setdefault(group, index % folds + 1)
    return {group for group, fold in fold_of.items() if fold == config.fold}


def _held_out(sets: dict[str, DataSet], parts: list[SetSpec], held: set[str]) -> dict[str, DataSet]:
    """The sets `parts`, and the train sets without them.

    A group held out of one train set leaves them all, so two sets on one corpus can't leak.
    """

    def cut(data: DataSet, spec: SetSpec) -> DataSet:
        records = [
            record
            for record in data.records
            if (record.group in held if spec.held_out else not record.touches(held))
        ]
        if not records:
            raise UserError(
                f"{spec.place}: no example is left for {spec.label}. Lower data.holdout or folds."
            )
        return replace(data, spec=spec, records=records, available=len(records))

    train = [data.spec for data in sets.values() if data.spec.split == "train"]
    return {spec.label: cut(sets[f"train.{spec.base_name}"], spec) for spec in train + parts}


def _shuffled_groups(data: DataSet, seed: str) -> list[str]:
    def rank(group: str) -> bytes:
        return hashlib.sha256(f"{seed} {group}".encode(errors="surrogatepass")).digest()

    return sorted(data.groups(), key=rank)


def _sample(data: DataSet, seed: int) -> DataSet:
    """The first examples of one seeded order, so a smaller sample lies inside a larger one."""
    keys, total = data.spec.keys, len(data.records)
    count = min(max(1, round(keys.fraction * total)), keys.limit or total)
    generator = random.Random(seed)
    # `random()` is the one method whose sequence Python promises to keep.
    order = sorted(range(total), key=lambda _: generator.random())
    return replace(data, records=[data.records[index] for index in sorted(order[:count])])
