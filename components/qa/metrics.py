"""Exact match and F1 of answers, from 0 to 100."""

from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar, Literal

from components.qa.answers import Answer
from components.qa.matching import (
    Measure,
    best_match,
    exact_match,
    f1,
    mlqa_words,
    rules_for,
    squad_words,
)
from components.text.label_metrics import PERCENT
from pipeline.contracts import Metric, Score

Golds = list[list[Answer]]


class _SquadMetric(Metric):
    measure: ClassVar[Measure]
    value_range = PERCENT

    def __init__(self, version: Literal[1.1, 2] | None = None) -> None:  # type: ignore[valid-type]
        self.version = version

    def __call__(self, answers: Golds, answer: list[str]) -> Score:
        return _summary(answers, self.items(answers, answer))

    def items(self, answers: Golds, answer: list[str]) -> list[float]:
        """Each question's score, from 0 to 1."""
        may_abstain = self.version == 2 if self.version else not all(answers)
        return [
            best_match(
                type(self).measure,
                squad_words(predicted),
                [squad_words(gold.text) for gold in golds],
                may_abstain,
            )
            for golds, predicted in zip(answers, answer, strict=True)
        ]


class SquadExactMatch(_SquadMetric):
    """Exact match as SQuAD's official scripts count it, whatever the language.

    With unanswerable questions it adds `squad_em_answerable` and `squad_em_unanswerable`.

    Args:
        version: Which script. By default 2.0's for a set with unanswerable questions, else 1.1's.
    """

    measure = exact_match


class SquadF1(_SquadMetric):
    """Word F1 as SQuAD's official scripts count it. It can't split Chinese: use `answer_f1` there.

    With unanswerable questions it adds `squad_f1_answerable` and `squad_f1_unanswerable`.

    Args:
        version: Which script. By default 2.0's for a set with unanswerable questions, else 1.1's.
    """

    measure = f1


class _MlqaMetric(Metric):
    measure: ClassVar[Measure]
    value_range = PERCENT

    def __call__(
        self, answers: Golds, answer: list[str], language: Sequence[str | None] | None = None
    ) -> Score:
        return _summary(answers, self.items(answers, answer, language))

    def items(
        self, answers: Golds, answer: list[str], language: Sequence[str | None] | None = None
    ) -> list[float]:
        """Each question's score, from 0 to 1."""
        may_abstain, scores = not all(answers), []
        languages = language or [None] * len(answer)
        for golds, predicted, code in zip(answers, answer, languages, strict=True):
            texts = [predicted, *(gold.text for gold in golds)]
            rules = rules_for(code, texts)
            words = [mlqa_words(text, rules) for text in texts]
            scores.append(best_match(type(self).measure, words[0], words[1:], may_abstain))
        return scores


class AnswerExactMatch(_MlqaMetric):
    """Exact match by MLQA's rules: without Unicode punctuation or the language's articles."""

    measure = exact_match


class AnswerF1(_MlqaMetric):
    """Word F1 by MLQA's rules: as `answer_em`, with scripts without spaces counted by character."""

    measure = f1


def _summary(answers: Golds, items: list[float]) -> Score:
    parts: dict[str, list[float]] = {"answerable": [], "unanswerable": []}
    for golds, item in zip(answers, items, strict=True):
        parts["answerable" if golds else "unanswerable"].append(item)
    means = {name: 100 * fmean(scores) for name, scores in parts.items() if scores}
    return Score(
        100 * fmean(items), means if parts["unanswerable"] else {}, [100 * item for item in items]
    )
