"""What every classifier gives."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

ByLabel = dict[str, float]


class Classified(NamedTuple):
    """A classifier's columns.

    `predicted` is a label, and `probabilities` are the softmax of `logits`. If texts may have
    several labels, it is a list of them, and each probability is the sigmoid of its logit.
    """

    predicted: list[Any]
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


def by_label(
    labels: Sequence[str], values: np.ndarray, function: Callable[[np.ndarray], Any] = np.asarray
) -> Sequence[ByLabel]:
    """A column of maps, for `function` of each row in [examples, labels] of numbers."""
    return _Computed(lambda row: dict(zip(labels, function(row).tolist(), strict=True)), values)


def classified(logits: list[ByLabel]) -> Classified:
    """The likeliest label and the probabilities, from a `class_head`'s logits.

    An example without logits, as an empty text has in a `multi_task` model, gets the label "".
    """
    predicted = [max(scores, key=scores.__getitem__, default="") for scores in logits]
    return Classified(predicted, _Computed(_probabilities, logits), logits)


def _probabilities(logits: ByLabel) -> ByLabel:
    return dict(zip(logits, softmax(list(logits.values())).tolist(), strict=True)) if logits else {}


def text_pair(text: list[str], second_text: list[str]) -> list[tuple[str, str]]:
    """Joins two columns into the pairs that a classifier takes."""
    return list(zip(text, second_text, strict=True))
