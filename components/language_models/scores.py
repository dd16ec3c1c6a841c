"""How likely a model finds a line, and the perplexity of many."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.contracts import Metric, Score


class Basis(NamedTuple):
    """What a probability is of. `checksum` tells vocabularies of one size apart."""

    unit: str
    vocabulary: int
    checksum: int


class Scored(NamedTuple):
    """One line: the natural logarithm of its probability, over `units`, some of them unknown."""

    log_probability: float
    units: int
    unknown: int
    basis: Basis


def log_probability(scored: list[Scored]) -> list[float]:
    """The natural logarithm of each line's probability, its end included."""
    return [line.log_probability for line in scored]


class Perplexity(Metric):
    """The exponential of the mean negative log-probability of a unit. A line's end is one.

    Its parts say what it is of: the number of units, under their name; the vocabulary's size; and
    the percentage of unknown units. Those all count as one, so a smaller vocabulary gives a lower
    perplexity: compare models only on the same.
    """

    higher_is_better = False

    def __call__(self, scored: list[Scored]) -> Score | None:
        items = np.array([(line.log_probability, line.units) for line in scored])
        units, basis = sum(line.units for line in scored), scored[0].basis
        if not units:
            return None
        parts = {
            f"{basis.unit}s": units,
            "vocabulary": basis.vocabulary,
            "unknown_rate": 100 * sum(line.unknown for line in scored) / units,
        }
        return Score(_perplexity(items.sum(0)), parts, list(items), _perplexity, basis)


def _perplexity(sums: np.ndarray) -> float:
    return math.exp(min(-sums[0] / sums[1], 700))
