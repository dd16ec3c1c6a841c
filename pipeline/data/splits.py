"""Holdouts and folds, which are cut by group, and nested samples."""

import hashlib
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from pipeline.config import wiring
from pipeline.config.specs import Config, SetSpec
from pipeline.data.dataset import DataSet
from pipeline.errors import UserError

DEFAULT_HOLDOUT = 0.02
DEFAULT_HOLDOUT_EXAMPLES, LARGEST_DEFAULT_HOLDOUT = 50, 0.2
"""The default holdout grows until it has that many examples, or that share of the groups."""
LARGEST_SPARE_HOLDOUT, LEAST_SPARE_GROUPS = 0.05, 10


def holdout_groups(train: list[DataSet], config: Config) -> set[str]:
    """The groups of the train sets that are validated on."""
    held: set[str] = set()
    is_needed = any(spec.split == "valid" for spec in wiring.deciding_sets(config))
    for data in train:
        groups = _shuffled_groups(data, str(config.data_seed))
        if config.holdout == "spare" and not is_needed:
            held.update(_spare_groups(data, groups, config.targets))
            continue
        if len(groups) < 2:
            raise UserError(
                f"{data.spec.place}: all its examples share one text or document, so none can "
                "be held out. Add more, name a valid set, or pass --set data.holdout=0."
            )
        if isinstance(config.holdout, float):
            count = round(config.holdout * len(groups))
        else:
            count = _default_group_count(data, groups, LARGEST_DEFAULT_HOLDOUT)
        held.update(groups[: min(max(1, count), len(groups) - 1)])
    return held


def _default_group_count(data: DataSet, groups: Sequence[str], largest_share: float) -> int:
    """The default share of the groups, or more of them until they have enough examples."""
    sizes = Counter(record.group for record in data.records)
    totals = list(accumulate(sizes[group] for group in groups))
    enough = 1 + bisect_left(totals, DEFAULT_HOLDOUT_EXAMPLES)
    return max(
        round(DEFAULT_HOLDOUT * len(groups)), min(enough, round(largest_share * len(groups)))
    )


def _spare_groups(data: DataSet, groups: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Those that training will hardly miss. None, if they would be too few to be of use."""
    labels_of: dict[str, set[str]] = {group: set() for group in groups}
    for target, column in data.columns().items():
        for record, value in zip(data.records, column, strict=True) if target in targets else ():
            labels = value if isinstance(value, list) else [value]
            labels_of[record.group].update(label for label in labels if isinstance(label, str))
    last_group_of = {label: group for group in groups for label in labels_of[group]}
    needed = set(last_group_of.values())
    first = groups[: _default_group_count(data, groups, LARGEST_SPARE_HOLDOUT)]
    spare = [group for group in first if group not in needed]
    return spare if len(spare) >= LEAST_SPARE_GROUPS else []


def fold_groups(train: list[DataSet], config: Config) -> set[str]:
    """The groups of the config's fold. They are dealt in turn, one that two sets share once."""
    folds = config.folds or 1
    fold_of: dict[str, int] = {}
    for data in sorted(train, key=lambda data: data.spec.full_name):
        groups = _shuffled_groups(data, f"{config.data_seed} folds")
        if len(groups) < folds:
            raise UserError(
                f"{data.spec.place}: its {len(groups)} texts or documents can't make {folds} "
                "folds. Use fewer folds."
            )
        for index, group in enumerate(groups):
            fold_of.setdefault(group, index % folds + 1)
    return {group for group, fold in fold_of.items() if fold == config.fold}


def split_off(sets: dict[str, DataSet], parts: list[SetSpec], held: set[str]) -> dict[str, DataSet]:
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
                f"{spec.place}: no example is left for {spec.full_name}. "
                "Lower data.holdout or folds."
            )
        return replace(data, spec=spec, records=records, available=len(records))

    train = [data.spec for data in sets.values() if data.spec.split == "train"]
    return {spec.full_name: cut(sets[f"train.{spec.base_name}"], spec) for spec in train + parts}


def _shuffled_groups(data: DataSet, seed: str) -> list[str]:
    def rank(group: str) -> bytes:
        return hashlib.sha256(f"{seed} {group}".encode(errors="surrogatepass")).digest()

    return sorted(data.groups(), key=rank)


def sample(data: DataSet, seed: int) -> DataSet:
    """The first examples of one seeded order, so a smaller sample lies inside a larger one."""
    keys, total = data.spec.keys, len(data.records)
    count = min(max(1, round(keys.fraction * total)), keys.limit or total)
    generator = random.Random(seed)
    # `random()` is the one method whose sequence Python promises to keep.
    order = sorted(range(total), key=lambda _: generator.random())
    return replace(data, records=[data.records[index] for index in sorted(order[:count])])
