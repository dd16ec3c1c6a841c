"""Scored examples that also shaped the model: through another set, or through an earlier run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pipeline.config.specs import Config
from pipeline.data.dataset import DataSet
from pipeline.data.overlap import TRAINED, VALIDATED, ExampleIndex
from pipeline.runs.folder import Run
from pipeline.runs.seen_examples import read_seen
from pipeline.runs.targets import built_on

_TOO_HIGH = "Its scores may be too high."
_SHAPED_BY = {"valid": ("train",), "test": ("train", "valid")}
_VERBS = {TRAINED: "trained", VALIDATED: "validated"}


class Overlap(NamedTuple):
    """Some rows of a set, and in words where else they occur."""

    rows: frozenset[int]
    sentence: str


class Leakage(NamedTuple):
    """All sets, with their `overlapping` rows marked, and a warning for each overlap."""

    marked_sets: list[DataSet]
    warnings: list[str]


def find_leakage(config: Config, sets: Sequence[DataSet], run: Run | None = None) -> Leakage:
    """Compare the scored sets with the others, with the runs that `config` builds on, and `run`."""
    earlier = [other for other in built_on(config, run) if other.exists()]
    tests = [data for data in sets if data.spec.split == "test"]
    seen = {other: read_seen(other) for other in (*earlier, *filter(None, [run])) if tests}
    warnings = [
        f"{other.folder} has no groups.bin, so an overlap with its training data can't be found."
        for other, checksums in seen.items()
        if checksums is None
    ]
    marked = []
    for data in sets:
        shaping = [
            other for other in sets if other.spec.split in _SHAPED_BY.get(data.spec.split, ())
        ]
        found = [overlap for other in shaping for overlap in overlaps(data, other)]
        for other, checksums in seen.items() if data.spec.split == "test" else ():
            # A run also knows what its children saw, and a resumed one what its sets hold.
            with_run = _overlaps_with_run(data, other, checksums or set(), other in earlier)
            found += [overlap for overlap in with_run if overlap.rows - _all_rows(found)]
        marked.append(replace(data, overlapping=_all_rows(found)))
        warnings += [f"{overlap.sentence} {_TOO_HIGH}" for overlap in found]
    return Leakage(marked, warnings)


def overlaps(data: DataSet, other: DataSet) -> Iterator[Overlap]:
    """The examples of `data` that `other` has too."""
    for what, rows in _shared(data, other.index):
        count = f"{len(rows):,} of the {len(data.records):,} examples of {data.spec.full_name}"
        yield Overlap(rows, f"{count} share their {what} with {other.spec.full_name}.")


def seen_checksums(sets: Sequence[DataSet]) -> set[bytes]:
    """For a run to keep: the checksums of its training and validation examples."""
    checksums = set[bytes]()
    for data in sets:
        if data.spec.split == "train":
            checksums |= data.index.checksums
        elif data.spec.split == "valid":
            checksums |= ExampleIndex.of(data.records, use=VALIDATED).checksums
    return checksums


def _overlaps_with_run(
    data: DataSet, run: Run, checksums: set[bytes], is_earlier: bool
) -> list[Overlap]:
    label = data.spec.full_name
    found = [
        Overlap(
            rows,
            f"{run.folder} was {verb} on the {what} of {len(rows):,} examples of {label}.",
        )
        for use, verb in _VERBS.items()
        for what, rows in _shared(data, ExampleIndex(checksums, use))
    ]
    if found:
        return found
    # Without a match the files may still tell, as they do for a run of format 1. A run's own train
    # file says nothing: it may be the source of this fold, or the documents to search.
    entries = run.manifest.data.items()
    splits = {name.partition(".")[0] for name, entry in entries if entry.sha256 == data.sha256}
    verb = "trained" if "train" in splits else "validated"
    if is_earlier if "train" in splits else "valid" in splits:
        sentence = f"{run.folder} was {verb} on the file of {label}."
        return [Overlap(frozenset(range(len(data.records))), sentence)]
    return []


def _shared(data: DataSet, index: ExampleIndex) -> Iterator[tuple[str, frozenset[int]]]:
    by_text = frozenset(row for row, record in enumerate(data.records) if index.has_example(record))
    by_id = frozenset(row for row, record in enumerate(data.records) if index.has_id(record))
    if by_text:
        yield "text or document", by_text
    if by_id - by_text:
        yield "id (as translations do)", by_id - by_text


def _all_rows(found: Iterable[Overlap]) -> frozenset[int]:
    return frozenset().union(*(overlap.rows for overlap in found))
