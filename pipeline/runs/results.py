"""`results.json`: what a report needs of a run's test sets, without its model or its data."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pipeline.contracts import Marked, to_json
from pipeline.runs.files import atomic, read_stamped
from pipeline.runs.folder import FORMAT_VERSION, Run

FORMAT = "pipeline-results"
VALID = "valid."


@dataclass(frozen=True)
class Example:
    """One test example as its reader shows it, and its own score by the set's first metric."""

    id: str
    score: float
    fields: dict[str, Marked]


@dataclass(frozen=True)
class SetResult:
    """One scored set. Two with the same `identity` hold the same examples in the same order."""

    scores: dict[str, float]
    higher_is_better: dict[str, bool]
    identity: str
    groups: int
    resamples: dict[str, list[float]] = field(default_factory=dict)
    worst: list[Example] = field(default_factory=list)

    @property
    def metrics(self) -> list[str]:
        """The names of its scores, in the config's order."""
        return list(self.higher_is_better)


@dataclass(frozen=True)
class Results:
    """The test sets by name, what they were scored with, and any overlap with training."""

    sets: dict[str, SetResult]
    recipe: dict[str, Any]
    leaks: list[str]

    def definition(self, metric: str) -> list[dict[str, Any]]:
        """The settings and the gold column of each metric that this score may come from."""
        entries: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in self.recipe.items():
            if found := re.fullmatch(r"train\.metrics\.(\d+)\.(?!sets$)(.+)", key):
                entries[found[1]][found[2]] = value[0] if found[2] == "inputs" else value
        return [own for own in entries.values() if metric.startswith(own.get("id") or own["name"])]


def write_results(run: Run, results: Results) -> None:
    """Replace the run's results."""
    with atomic(run.results_file) as partial:
        partial.write_text(
            to_json({"format": FORMAT, "format_version": FORMAT_VERSION} | vars(results)),
            encoding="utf-8",
        )


def read_results(run: Run) -> Results | None:
    """None until the run is both trained and scored."""
    stored = read_stamped(run.results_file, FORMAT, FORMAT_VERSION)
    if not (stored and run.is_finished()):
        return None
    sets = {
        name: SetResult(**entry | {"worst": [_example(example) for example in entry["worst"]]})
        for name, entry in stored["sets"].items()
    }
    return Results(sets, stored["recipe"], stored["leaks"])


def validation_facts(sets: dict[str, SetResult]) -> dict[str, dict[str, Any]]:
    """For the manifest: what the metrics file does not tell of the validation sets."""
    kept = ("higher_is_better", "identity", "groups")
    return {name: {key: getattr(own, key) for key in kept} for name, own in sets.items()}


def read_validation(run: Run) -> dict[str, SetResult]:
    """A finished run's validation sets as `valid.NAME`, at the step that it kept."""
    facts, sets = run.manifest.get("validation", {}), {}
    for name, scores in run.validation_scores().items():
        if own := facts.get(name):
            # A measure may be undefined at one step and not at another.
            known = {key: up for key, up in own["higher_is_better"].items() if key in scores}
            sets[f"{VALID}{name}"] = SetResult(scores, known, own["identity"], own["groups"])
    return sets


def _example(stored: dict[str, Any]) -> Example:
    fields = {name: Marked(**text) for name, text in stored["fields"].items()}
    return Example(stored["id"], stored["score"], fields)
