"""Examples -> an epoch's shuffled instances -> batches -> forward passes."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pipeline.contracts.packing import within_budget

T = TypeVar("T")


@dataclass(frozen=True)
class Examples:
    """The Model's `in` and `in_y` for one set. `weight` is how often an epoch visits each row."""

    full_name: str
    columns: list[list[Any]]
    weight: float = 1.0


@dataclass(frozen=True)
class Epoch:
    """Instances in training order, and by set the number of examples that gave none."""

    instances: list[Any]
    left_out: dict[str, int]


def sampled(
    sets: Sequence[Examples], sampling: str | float | Mapping[str, float] | None
) -> list[Examples]:
    """The sets, weighted so that each has its share of an epoch, which stays as long as it was."""
    sizes = [examples.weight * len(examples.columns[0]) for examples in sets]
    if sampling is None:
        return list(sets)
    if isinstance(sampling, Mapping):
        shares = [sampling[examples.full_name.partition(".")[2]] for examples in sets]
    else:
        shares = [1.0 if isinstance(sampling, str) else size ** (1 / sampling) for size in sizes]
    return [
        replace(examples, weight=share / sum(shares) * sum(sizes) / len(examples.columns[0]))
        for examples, share in zip(sets, shares, strict=True)
    ]


def make_epoch(model: Any, sets: Sequence[Examples], seed: int, number: int) -> Epoch:
    """The same seed and number give the same epoch, which is all that resuming needs."""
    rng = random.Random(f"{seed} {number}")
    instances: list[Any] = []
    left_out = {}
    for examples in sets:
        rows = range(len(examples.columns[0]))
        repeats, extra = divmod(max(1, round(examples.weight * len(rows))), len(rows))
        barren = set()
        for row in [*rows] * repeats + rng.sample(rows, extra):
            before = len(instances)
            instances += model.instances(*(column[row] for column in examples.columns), rng=rng)
            if len(instances) == before:
                barren.add(row)
        left_out[examples.full_name] = len(barren)
    rng.shuffle(instances)
    return Epoch(instances, left_out)


def passes(
    batch: list[T], size: Callable[[T], int], max_instances: int, max_tokens: int
) -> list[list[T]]:
    """`batch` cut into forward passes that keep within both limits."""
    cuts: list[list[T]] = []
    for start in range(0, len(batch), max_instances):
        part = batch[start : start + max_instances]
        # Even passes keep the matrix products large, and the peak of memory low.
        tokens = sum(map(size, part))
        even = tokens // math.ceil(tokens / max_tokens) + max(map(size, part)) if tokens else 0
        cuts += within_budget(part, size, min(max_tokens, even))
    return cuts
