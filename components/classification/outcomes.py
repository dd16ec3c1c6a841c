"""What every classifier takes and gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from pipeline.errors import UserError

Text = str | tuple[str, str]
"""A text, or a pair of them."""

ByLabel = dict[str, float]


class Classified(NamedTuple):
    """A classifier's columns. `probabilities` are the softmax of `logits`."""

    predicted: list[str]
    probabilities: list[ByLabel]
    logits: list[ByLabel]


def classified(logits: list[ByLabel]) -> Classified:
    """The likeliest label and the probabilities, from a `class_head`'s logits.

    An example without logits, as an empty text has in a `multi_task` model, gets the label "".
    """
    shares: list[list[float]] = [
        softmax(list(own.values())).tolist() if own else [] for own in logits
    ]
    return Classified(
        [max(own, key=own.__getitem__, default="") for own in logits],
        [dict(zip(*both, strict=True)) for both in zip(logits, shares, strict=True)],
        logits,
    )


def by_label(labels: Sequence[str], scores: np.ndarray) -> list[ByLabel]:
    """Each row of [examples, labels]."""
    return [dict(zip(labels, row, strict=True)) for row in scores.tolist()]


def require_two(labels: Sequence[str]) -> None:
    """Raise unless there is something to tell apart."""
    if len(labels) < 2:
        found = f"only the label '{labels[0]}'" if labels else "no labels"
        raise UserError(f"the training data has {found}. It takes at least two.")


def text_pair(text: list[str], second_text: list[str]) -> list[tuple[str, str]]:
    """Joins two columns into the pairs that a classifier takes."""
    return list(zip(text, second_text, strict=True))
