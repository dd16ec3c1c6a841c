"""Deleting the models that a sweep's `keep` does not ask for."""

import math
from collections.abc import Hashable

from pipeline.config import wiring
from pipeline.evaluation.results import Comparisons, read_validation
from pipeline.studies.planning import Job
from pipeline.studies.sweep_file import Keep


class Retention:
    """`best` keeps one trial for each class of validation scores that can be compared."""

    def __init__(self, keep: Keep) -> None:
        self._keep, self._comparisons = keep, Comparisons()
        self._best: dict[Hashable, tuple[float, Job]] = {}
        self._without_model: list[tuple[Hashable, float, Job]] = []

    def offer(self, job: Job) -> None:
        """Take note of a finished trial, and drop its model or the one that it beats."""
        loser = self._loser(job) if self._keep == "best" else job
        if loser and self._keep != "all" and loser.run.has_model():
            with loser.run.locked():
                loser.run.drop_model()

    def lost_winners(self) -> list[Job]:
        """Trials without a model that beat the kept one, since those that beat them are gone."""
        winners = dict(self._best)
        for contest, score, job in self._without_model:
            if contest not in winners or score > winners[contest][0]:
                winners[contest] = score, job
        return [job for _, job in winners.values() if not job.run.has_model()]

    def _loser(self, job: Job) -> Job | None:
        if (
            score := _selection_score(job)
        ) is None:  # it was not validated with the config's first metric
            return None
        contest = self._contest(job)
        if not job.run.has_model():
            self._without_model.append((contest, score, job))
            return None
        best_score, best = self._best.setdefault(contest, (score, job))
        if score > best_score:
            self._best[contest] = score, job
            return best
        return None if best is job else job

    def _contest(self, job: Job) -> Hashable:
        results, metric = read_validation(job.run), job.config.metrics[0].label
        sets = wiring.selection_sets(job.config)
        return frozenset(self._comparisons.key(results[spec.full_name], metric) for spec in sets)


def _selection_score(job: Job) -> float | None:
    score = wiring.selection_score(job.config, job.run.validation_scores())
    return -math.inf if score is not None and math.isnan(score) else score
