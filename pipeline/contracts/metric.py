"""Metrics, which score a set's columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pipeline.contracts.component import Component


@dataclass(frozen=True)
class Score:
    """A metric's value. With `items`, reports can give it an interval and a paired test.

    Attributes:
        parts: The same measure on named parts of the data.
        items: Each example's own score, `value` being their mean; or with `formula`, its counts.
            Where most counts are zero, they may be the rows of a sparse matrix.
        formula: Computes the value from the counts, summed over the examples.
        basis: What else the value depends on, such as a vocabulary or the examples that could be
            scored. Reports compare two runs only if its `repr` is the same.
        by_example: Each example's own score, where `formula` gives none for a single example, as
            for a correlation. Reports list the worst examples by it. NaN stands for no score.
    """

    value: float
    parts: Mapping[str, float] = field(default_factory=dict)
    items: Any = ()
    formula: Callable[[Any], float] | None = None
    basis: object = None
    by_example: Sequence[float] = ()


class Metric(Component):
    """Scores one whole set. Define `__call__(self, *columns)`, to return a float or a Score.

    It gets the columns of the config's `inputs` in order: by convention the gold column, and then
    the predicted one. An optional argument that `inputs` leaves out gets the set's column of the
    same name. Return None if the measure is not defined on the set, as when it has no labels.
    """

    kind = "metric"
    higher_is_better: ClassVar[bool] = True
    value_range: ClassVar[tuple[float, float] | None] = None
    """Its lowest and highest possible value. A very small set gets an interval only with these."""
