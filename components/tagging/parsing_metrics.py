"""Attachment scores over all words, punctuation included, as in the CoNLL 2018 shared task."""

from collections.abc import Sequence

from components.text.label_metrics import PERCENT, Accuracy
from pipeline.contracts import Metric, Score

Trees = list[Sequence[tuple[int, str] | None]]


class Uas(Metric):
    """The share of words with the right head, from 0 to 100."""

    value_range = PERCENT

    def __call__(self, arcs: Trees, predicted: Trees) -> Score | None:
        gold, guessed = (
            [[arc and arc[0] for arc in sentence] for sentence in c] for c in (arcs, predicted)
        )
        return Accuracy()(gold, guessed)


class Las(Metric):
    """The share of words with the right head and relation. `nmod:poss` counts as `nmod`."""

    value_range = PERCENT

    def __call__(self, arcs: Trees, predicted: Trees) -> Score | None:
        gold, guessed = (
            [
                [arc and (arc[0], arc[1].partition(":")[0]) for arc in sentence]
                for sentence in column
            ]
            for column in (arcs, predicted)
        )
        return Accuracy()(gold, guessed)
