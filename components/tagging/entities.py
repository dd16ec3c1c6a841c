"""Tags -> entities, and their F1."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from components.text.label_metrics import f1, f1_score
from pipeline.contracts import Metric, Score

_BILOU = {"L": "E", "U": "S"}


class Entity(NamedTuple):
    """`end` is the word after its last."""

    kind: str
    start: int
    end: int


def parts(tag: str) -> tuple[str, str]:
    """O, B, I, E or S; and the kind of entity."""
    role, _, kind = tag.partition("-")
    return _BILOU.get(role, role), kind


def goes_on(before: str, tag: str) -> bool:
    """Whether `tag` continues the entity of the tag before it."""
    (role_before, kind_before), (role, kind) = parts(before), parts(tag)
    return role_before in ("B", "I") and role in ("I", "E") and kind == kind_before


def entities(tags: Sequence[str]) -> Iterator[Entity]:
    """As CoNLL's scorer reads tags: an I that continues nothing begins an entity."""
    start = 0
    for end, (tag, following) in enumerate(zip(tags, [*tags[1:], "O"], strict=False), 1):
        if not goes_on(tag, following):
            if tag != "O":
                yield Entity(parts(tag)[1], start, end)
            start = end


class EntityF1(Metric):
    """F1 over entities, each right only with its kind and both its ends. It equals seqeval's.

    Its parts are the precision, the recall, and the F1 of each kind.
    """

    def __call__(self, gold: list[list[str]], predicted: list[list[str]]) -> Score | None:
        items = np.zeros((len(gold), 3))
        by_kind: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
        for row, pair in enumerate(zip(gold, predicted, strict=True)):
            rights, guesses = (set(entities(tags)) for tags in pair)
            for place, found in enumerate((rights & guesses, rights, guesses)):
                items[row, place] = len(found)
                for entity in found:
                    by_kind[entity.kind][place] += 1
        return f1_score(items, {kind: f1(by_kind[kind]) for kind in sorted(by_kind) if kind})
