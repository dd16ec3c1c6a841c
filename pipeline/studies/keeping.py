"""Deleting the models that a sweep's `keep` does not ask for."""

import math
from collections.abc import Hashable

from pipeline.config import wiring
from pipeline.studies.planning import Job
from pipeline.studies.sweep_file import Keep


class Keeper:
    """Trials validated on different data can't be ranked, so `best` keeps one for each."""

    def __init__(self, keep: Keep) -> None:
        self._keep = keep
        self._best: dict[Hashable, tuple[float, Job]] = {}

    def offer(self, job: Job) -> None:
        """Take note of a finished trial, and drop its model or the one that it beats."""
        if self._keep == "all" or not job.run.has_model():
            return
        loser: Job | None = job
        if self._keep == "best":
            try:
                contest, merit = _contest(job), _merit(job)
            except KeyError:  # it was validated with other metrics than the config has now
                return
            best_merit, best = self._best.setdefault(contest, (merit, job))
            if merit > best_merit:
                self._best[contest], loser = (merit, job), best
            elif best is job:
                loser = None
        if loser:
            with loser.run.locked():
                loser.run.drop_model()


def _contest(job: Job) -> Hashable:
    config, data = job.config, job.run.manifest["data"]
    sets = [data[spec.label] for spec in wiring.selection_sets(config)]
    examples = frozenset((entry["sha256"], entry["examples"]) for entry in sets)
    return examples, config.data_seed, config.folds, config.fold, config.metrics[0].label


def _merit(job: Job) -> float:
    at = ("valid", job.run.kept_step)
    scores = {line["set"]: line for line in job.run.logged() if (line["split"], line["step"]) == at}
    merit = wiring.merit(job.config, scores)
    return -math.inf if merit is None or math.isnan(merit) else merit
