"""A config -> its sets: read, split, sampled, and with no training example that is held out."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline.config.specs import Config, SetSpec
from pipeline.contracts import Record
from pipeline.data.dataset import DataSet
from pipeline.data.overlap import ExampleIndex
from pipeline.data.sources import local_path, read_set, require_sources
from pipeline.data.splits import fold_groups, holdout_groups, sample, split_off
from pipeline.errors import UserError
from pipeline.runs.folder import Run

log = logging.getLogger(__name__)


def load_sets(config: Config, *splits: str, run: Run | None = None) -> list[DataSet]:
    """The sets of the given splits, or of all. `run` tells how its training data was laid out."""
    wanted = config.sets(*splits)
    # A holdout or a fold is cut from the train sets.
    needs_train = any(spec.held_out or spec.split == "train" for spec in wanted)
    needed = [s for s in config.sets() if s in wanted or (needs_train and s.split == "train")]
    require_sources(needed)
    sets = _read_sets(config, [spec for spec in needed if not spec.held_out], run)
    for split, choose_groups in (("test", fold_groups), ("valid", holdout_groups)):
        parts = [spec for spec in config.sets(split) if spec.held_out and needs_train]
        groups = choose_groups([sets[f"train.{spec.base_name}"] for spec in parts], config)
        for spec in [spec for spec in parts if split == "valid"]:
            if not groups.intersection(sets[f"train.{spec.base_name}"].groups()):
                log.info("train.%s is too small to spare any examples for validation.", spec.name)
                parts.remove(spec)
                wanted = [other for other in wanted if other != spec]
        sets |= split_off(sets, parts, groups)
    return [
        _sampled_and_deduplicated(config, sets[spec.full_name], list(sets.values()))
        for spec in wanted
    ]


def _read_sets(config: Config, specs: Sequence[SetSpec], run: Run | None) -> dict[str, DataSet]:
    """By full name. `specs` has the train sets first, so the others are read in their layout."""
    recorded = run.manifest.data.items() if run else ()
    layouts = {name: summary.layout for name, summary in recorded}
    sets = {}
    for spec in specs:
        alike = [s.full_name for s in config.sets("train") if s.reader.name == spec.reader.name]
        known = [layouts[name] for name in alike if name in layouts and spec.split != "train"]
        sets[spec.full_name] = data = _without_barred(read_set(config, spec, _agreed(known)))
        layouts[spec.full_name] = dict(data.reader.layout)
    return sets


def _agreed(layouts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    first, *others = [*layouts] or [{}]
    return {
        key: value
        for key, value in first.items()
        if all(other.get(key) == value for other in others)
    }


def _sampled_and_deduplicated(config: Config, data: DataSet, sets: Sequence[DataSet]) -> DataSet:
    """The set's sample, without the examples that repeat one which it must not know."""
    held_out = [other for other in sets if other.spec.held_out]
    tests = [other for other in sets if other.spec.split == "test"]
    if data.spec.held_out:
        folds = [fold for fold in tests if fold.spec.held_out and data.spec.split == "valid"]
        return _without_repeats(data, folds, "repeat one of the fold")
    # Sampled first, so that a test set has no say in which other examples are drawn.
    data = sample(data, config.data_seed)
    if data.spec.split != "train":
        return data
    if config.is_raw(data.spec):
        return _without_sentences(data, [*tests, *held_out])
    return _without_repeats(data, held_out, "repeat one that is held out")


def _without_barred(data: DataSet) -> DataSet:
    """Apply the set's key `without`."""
    if not data.spec.keys.without:
        return data
    barred = list(data.reader.read(local_path(data.spec, data.spec.keys.without)))
    groups, index = {record.group for record in barred}, ExampleIndex.of(barred)
    return _without(data, lambda r: r.touches(groups) or index.has_example(r), "are in `without`")


def _without_repeats(data: DataSet, others: Sequence[DataSet], why: str) -> DataSet:
    """Two groups may hold one text, typed in two ways."""
    return _without(
        data, lambda record: any(other.index.has_example(record) for other in others), why
    )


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
    log.info("%s: %d examples %s, and are left out.", data.spec.full_name, count, why)
    return replace(data, records=records, available=data.available - count)
