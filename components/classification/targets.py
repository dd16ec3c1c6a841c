"""What classifiers and regressors learn from: a label, a list of labels or a number for a text."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from components.text.labels import each_label
from pipeline.errors import UserError, choices

Target = str | list[str]
ClassWeights = Literal["balanced"] | dict[str, PositiveFloat]


def is_multi_label(targets: Iterable[object]) -> bool:
    """Whether a text may have several labels, or none."""
    return any(isinstance(target, list) for target in targets)


def class_labels(targets: Iterable[Target | None]) -> list[str]:
    """The distinct training labels. Raises unless there is something to learn."""
    targets = list(targets)
    if any(isinstance(target, float) for target in targets):
        raise UserError(
            "the labels are numbers. To predict those, train `regress_tfidf` or "
            "`regress_transformer`. For classes, pass --reader label_type=class."
        )
    labels = sorted(set(each_label(targets)))
    if len(labels) < 2:
        found = f"only the label '{labels[0]}'" if labels else "no labels"
        raise UserError(f"the training data has {found}. It takes at least two.")
    return labels


def numeric_targets(targets: Iterable[Any]) -> np.ndarray:
    """The training numbers, without any None. Raises unless there is something to learn."""
    values = [target for target in targets if target is not None]
    if not all(isinstance(value, Real) for value in values):
        raise UserError("the labels must be numbers. Pass --reader label_type=number.")
    if len(set(values)) < 2:
        raise UserError("the training data needs at least two different numbers as labels.")
    return np.array(values, float)


def indicators(targets: Sequence[Target], labels: Sequence[str]) -> np.ndarray:
    """[examples, labels]: whether the example has the label, in any letter case."""
    numbers = {label.casefold(): number for number, label in enumerate(labels)}
    numbers |= {label: number for number, label in enumerate(labels)}
    matrix = np.zeros((len(targets), len(labels)), bool)
    for row, target in enumerate(targets):
        for label in each_label([target]):
            if (number := numbers.get(label, numbers.get(label.casefold()))) is not None:
                matrix[row, number] = True
    return matrix


def label_weights(
    setting: ClassWeights | None, targets: Sequence[Target], labels: Sequence[str]
) -> np.ndarray:
    """How much an example of each label counts in the loss.

    With several labels for a text, that is beside an example without the label, which counts 1.
    """
    if setting == "balanced":
        counts = indicators(targets, labels).sum(0)
        rest = len(targets) - counts if is_multi_label(targets) else len(targets) / len(labels)
        weights: np.ndarray = np.maximum(rest, 1) / counts
        return weights
    given: Mapping[str, float] = setting if isinstance(setting, dict) else {}
    for label in given:
        if label not in labels:
            raise UserError(
                f"`class_weights`: there is no label '{label}'. {choices(label, labels)}"
            )
    return np.array([given.get(label, 1.0) for label in labels])
