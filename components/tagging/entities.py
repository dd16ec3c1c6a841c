"""Tags -> entities, and their F1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from components.text.label_metrics import PERCENT, f1, f1_score
from components.text.labels import label_coverage
from pipeline.contracts import LabelCoverage, Metric, Score
from pipeline.errors import UserError

_ROLES = {"B": "B", "I": "I", "E": "E", "S": "S", "L": "E", "U": "S", "M": "I", "W": "S"}
"""Those of BIOES; then BILOU's, BMES's and BMEWO's names for them."""
_SEPARATORS = ("-", "_")


class Tagged(NamedTuple):
    """For each sentence: each word's tag, and the probability of that tag."""

    tags: list[list[str]]
    tag_scores: list[list[float]]


class Entity(NamedTuple):
    """`end` is the word, or the character, after its last."""

    kind: str
    start: int
    end: int


def has_role(tag: str) -> bool:
    """Whether it says where in an entity its word stands, as `B-PER` does and `PER` doesn't."""
    return tag[:1] in _ROLES and tag[1:2] in ("", *_SEPARATORS)


def parts(tag: str) -> tuple[str, str]:
    """O, B, I, E or S; and the kind of entity. A bare kind is an I, as in the IO scheme."""
    if has_role(tag):
        return _ROLES[tag[0]], tag[2:]
    return ("O", "") if tag == "O" else ("I", tag)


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


def tag_coverage(
    sentences: Iterable[Sequence[str | None]], inventory: Sequence[str]
) -> LabelCoverage:
    """How many gold tags a tagger knows. Only an entity's kind counts, not its scheme."""

    def kind(tag: str) -> str:
        return (has_role(tag) and tag[2:]) or tag

    kinds = (kind(tag) for tags in sentences for tag in tags if tag and tag != "O")
    return label_coverage(kinds, sorted({kind(tag) for tag in inventory if tag != "O"}))


class EntityF1(Metric):
    """F1 over entities, each right only with its kind and both its ends. It equals seqeval's.

    It takes tags, or character spans. Its parts are the precision, the recall, and the F1 of each
    kind. Tags without a prefix, which seqeval can't read, make one entity of each run of a kind.
    """

    value_range = PERCENT

    def __call__(self, gold: list[list[Any] | None], predicted: list[list[Any]]) -> Score | None:
        items = np.zeros((len(gold), 3))
        by_kind: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
        for row, (marks, guessed) in enumerate(zip(gold, predicted, strict=True)):
            if marks is None:
                continue
            if len({isinstance(side[0], str) for side in (marks, guessed) if side}) > 1:
                raise UserError("`entity_f1` compares tags with tags, or spans with spans.")
            rights, guesses = _entity_set(marks), _entity_set(guessed)
            for place, found in enumerate((rights & guesses, rights, guesses)):
                items[row, place] = len(found)
                for entity in found:
                    by_kind[entity.kind][place] += 1
        return f1_score(items, {kind: f1(by_kind[kind]) for kind in sorted(by_kind) if kind})


def _entity_set(marks: Sequence[Any]) -> set[Entity]:
    if marks and isinstance(marks[0], Mapping):
        return {Entity(span["label"], span["start"], span["end"]) for span in marks}
    return set(entities(marks))
