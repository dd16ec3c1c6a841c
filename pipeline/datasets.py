"""Named sets: fetching, reading, holdouts and folds by group, and nested sampling."""

import hashlib
import logging
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import download
from pipeline.building import build
from pipeline.config.specs import Config, SetSpec
from pipeline.contracts import Columns, Reader, Record
from pipeline.errors import UserError
from pipeline.overlap import ExampleIndex
from pipeline.progress import tracked
from pipeline.runs.files import path_checksum

log = logging.getLogger(__name__)


DEFAULT_HOLDOUT = 0.02
DEFAULT_HOLDOUT_EXAMPLES, LARGEST_DEFAULT_HOLDOUT = 50, 0.2
"""The default holdout grows until it has that many examples, or that share of the groups."""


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
    for split, choose in (("test", _fold_groups), ("valid", _holdout_groups)):
        parts = [spec for spec in config.sets(split) if spec.held_out and with_train]
        held = choose([sets[f"train.{spec.base_name}"] for spec in parts], config)
        sets |= _held_out(sets, parts, held)
    tests = [data for data in sets.values() if data.spec.split == "test"]
    held_out = [data for data in sets.values() if data.spec.held_out]

    def final(data: DataSet) -> DataSet:
        if data.spec.held_out:
            is_valid = data.spec.split == "valid"
            folds = [fold for fold in tests if fold.spec.held_out and is_valid]
            return _without_repeats(data, folds, "repeat one of the fold")
        # Sampled first, so that a test set has no say in which other examples are drawn.
        data = _sample(data, config.data_seed)
        if data.spec.split != "train":
            return data
        if config.is_raw(data.spec):
            return _without_sentences(data, [*tests, *held_out])
        return _without_repeats(data, held_out, "repeat one that is held out")

    return [final(sets[spec.label]) for spec in wanted]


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
    records = list(tracked(reader.read(path), f"reading {spec.label}", "examples"))
    if not records:
        raise UserError(f"{spec.place}: {path} holds no examples. Name another source.")
    data = DataSet(spec, reader, records, path_checksum(path), len(records))
    if not spec.keys.without:
        return data
    barred = list(reader.read(_local_path(spec, spec.keys.without)))
    groups, index = {record.group for record in barred}, ExampleIndex.of(barred)
    return _without(data, lambda r: r.touches(groups) or index.has_example(r), "are in `without`")


def _without_repeats(data: DataSet, others: Sequence[DataSet], why: str) -> DataSet:
    """Two groups may hold one text, typed in two ways."""
    return _without(data, lambda record: any(o.index.has_example(record) for o in others), why)


def _without_sentences(corpus: DataSet, scored: Sequence[DataSet]) -> DataSet:
    """Raw text is plentiful, so a line goes if it shares as much as one sentence."""

    def is_shared(line: Record) -> bool:
        indexes = (data.index for data in scored)
        return any(index.has_example(line) or index.has_any_sentence(line) for index in indexes)

    return _without(corpus, is_shared, "hold a test example")


def _without(data: DataSet, is_barred: Callable[[Record], bool], why: str) -> DataSet:
    records = [record for record in data.records if not is_barred(record)]
    if not records:
        raise UserError(f"{data.spec.place}: all its examples {why}. Name another source.")
    if not (count := len(data.records) - len(records)):
        return data
    log.info("%s: %d examples %s, and are left out.", data.spec.label, count, why)
    return replace(data, records=records, available=data.available - count)


def _holdout_groups(train: list[DataSet], config: Config) -> set[str]:
    held: set[str] = set()
    for data in train:
        groups = _shuffled_groups(data, str(config.data_seed))
        if len(groups) < 2:
            raise UserError(
                f"{data.spec.place}: all its examples share one text or document, so none can "
                "be held out. Add more, name a valid set, or pass --set data.holdout=0."
            )
        count = round((config.holdout or DEFAULT_HOLDOUT) * len(groups))
        if config.holdout is None:
            count = max(count, _useful_group_count(data, groups))
        held.update(groups[: min(max(1, count), len(groups) - 1)])
    return held


def _useful_group_count(data: DataSet, groups: Sequence[str]) -> int:
    """How many of the first groups it takes to have enough examples to validate on."""
    sizes = Counter(record.group for record in data.records)
    totals = list(accumulate(sizes[group] for group in groups))
    enough = 1 + bisect_left(totals, DEFAULT_HOLDOUT_EXAMPLES)
    return min(enough, round(LARGEST_DEFAULT_HOLDOUT * len(groups)))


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
