"""What every classifier takes and gives."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from pipeline.errors import UserError

ByLabel = dict[str, float]


class Classified(NamedTuple):
    """A classifier's columns. `probabilities` are the softmax of `logits`."""

    predicted: list[str]
    probabilities: Sequence[ByLabel]
    logits: Sequence[ByLabel]


class _Computed(Sequence[ByLabel]):
    """A column whose entries are made when they are read. Most uses read only `predicted`."""

    def __init__(self, function: Callable[[Any], ByLabel], rows: Any) -> None:
        self._function, self._rows = function, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(self._function, self._rows[index]))
        return self._function(self._rows[index])


def from_logits(labels: Sequence[str], logits: np.ndarray) -> Classified:
    """The columns for [examples, labels] of logits."""
    named = by_label(labels, logits)
    predicted = [labels[number] for number in logits.argmax(1).tolist()]
    return Classified(predicted, _Computed(_probabilities, named), named)


def by_label(labels: Sequence[str], values: np.ndarray) -> Sequence[ByLabel]:
    """A column of maps, for [examples, labels] of numbers."""
    return _Computed(lambda row: dict(zip(labels, row.tolist(), strict=True)), values)


def classified(logits: list[ByLabel]) -> Classified:
    """The likeliest label and the probabilities, from a `class_head`'s logits.

    An example without logits, as an empty text has in a `multi_task` model, gets the label "".
    """
    predicted = [max(scores, key=scores.__getitem__, default="") for scores in logits]
    return Classified(predicted, _Computed(_probabilities, logits), logits)


def _probabilities(logits: ByLabel) -> ByLabel:
    return dict(zip(logits, softmax(list(logits.values())).tolist(), strict=True)) if logits else {}


def class_labels(labels: Iterable[str | None]) -> list[str]:
    """The distinct training labels. Raises unless there is something to learn."""
    counts = Counter(label for label in labels if label is not None)
    if len(counts) < 2:
        found = f"only the label '{next(iter(counts))}'" if counts else "no labels"
        raise UserError(f"the training data has {found}. It takes at least two.")
    return sorted(counts)


def text_pair(text: list[str], second_text: list[str]) -> list[tuple[str, str]]:
    """Joins two columns into the pairs that a classifier takes."""
    return list(zip(text, second_text, strict=True))
