"""`results.json`: what a report needs of a run's test sets, without its model or its data."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pipeline.contracts import Marked, to_json
from pipeline.contracts.damage import damaged
from pipeline.evaluation import bootstrap
from pipeline.runs.files import atomic, read_stamped
from pipeline.runs.folder import RESULTS_FORMAT, Run
from pipeline.runs.manifest import FORMAT_VERSION

VALID = "valid."
WITHOUT_OVERLAP = "_without_overlap"
"""Ends the name of a score that leaves out the examples which also shaped the model."""

Definition = dict[str, Any]
"""What a score measures: its metric's `settings`, its `gold` labels, and which `rows`."""


@dataclass(frozen=True)
class Example:
    """One test example as its reader shows it, and its own score by the set's first metric."""

    id: str
    score: float
    fields: dict[str, Marked]


@dataclass(frozen=True)
class SetResult:
    """One scored set. Each dictionary goes by the names of `scores`.

    Attributes:
        identity: Equal for sets that hold the same examples in the same order.
        caveats: The names of the numbers that qualify the others, such as `unknown_labels`.
    """

    scores: dict[str, float]
    higher_is_better: dict[str, bool]
    identity: str
    groups: int
    definitions: dict[str, Definition] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    ranges: dict[str, bootstrap.Range] = field(default_factory=dict)
    resamples: dict[str, list[float]] = field(default_factory=dict)
    worst: list[Example] = field(default_factory=list)

    @property
    def metrics(self) -> list[str]:
        """The names of its scores, in the config's order, and then its caveats."""
        return list(self.higher_is_better)

    def sample(self, metric: str) -> bootstrap.Sample:
        """A score with all that its interval rests on."""
        resamples, bounds = self.resamples.get(metric, []), self.ranges.get(metric)
        return bootstrap.Sample(self.scores[metric], resamples, self.groups, bounds)


@dataclass(frozen=True)
class Results:
    """The test sets by name, what they were scored with, and any overlap with training."""

    sets: dict[str, SetResult]
    recipe: dict[str, Any]
    leaks: list[str]


class Comparisons:
    """The one definition of scores that may be ranked or tested against each other.

    They must be of the same examples, on the same basis (such as a vocabulary), against the same
    gold labels, by a metric that is set alike.
    """

    def __init__(self) -> None:
        self._classes: dict[tuple[str, str], list[Definition]] = defaultdict(list)

    def key(self, result: SetResult, metric: str) -> Hashable:
        """Equal for comparable scores, among those that this object was asked about."""
        classes, definition = (
            self._classes[result.identity, metric],
            result.definitions.get(metric, {}),
        )
        for number, known in enumerate(classes):
            # Format 1 recorded less, so only what both have can tell two apart.
            if all(known[key] == definition[key] for key in known.keys() & definition.keys()):
                known |= definition
                return result.identity, metric, number
        classes.append(dict(definition))
        return result.identity, metric, len(classes) - 1


def write_results(run: Run, results: Results) -> None:
    """Replace the run's results."""
    with atomic(run.results_file) as partial:
        partial.write_text(
            to_json({"format": RESULTS_FORMAT, "format_version": FORMAT_VERSION} | vars(results)),
            encoding="utf-8",
        )


def read_results(run: Run) -> Results | None:
    """None until the run is both trained and scored."""
    stored = read_stamped(run.results_file, RESULTS_FORMAT, FORMAT_VERSION)
    if run.results_file.exists() and not stored:
        raise damaged(run.results_file)
    if not (stored and run.is_finished()):
        return None
    sets = {}
    for name, entry in stored["sets"].items():
        if stored["format_version"] == 1:
            entry["definitions"] = _format_1_definitions(stored["recipe"], name, entry["scores"])
        sets[name] = SetResult(**entry | {"worst": list(map(_example, entry["worst"]))})
    return Results(sets, stored["recipe"], stored["leaks"])


def validation_facts(sets: dict[str, SetResult]) -> dict[str, dict[str, Any]]:
    """For the manifest: what the metrics file does not tell of the validation sets."""
    kept = ("higher_is_better", "identity", "groups", "definitions", "caveats")
    return {name: {key: getattr(result, key) for key in kept} for name, result in sets.items()}


def read_validation(run: Run) -> dict[str, SetResult]:
    """A finished run's validation sets as `valid.NAME`, at the step that it kept."""
    manifest, sets = run.manifest, {}
    for name, scores in run.validation_scores().items():
        if facts := manifest.validation.get(name):
            # A measure may be undefined at one step and not at another.
            known = {key: up for key, up in facts["higher_is_better"].items() if key in scores}
            if "definitions" not in facts:  # format 1 recorded the first metric's settings alone
                firsts = zip(known, manifest.validated_with, strict=False)
                facts["definitions"] = {key: {"settings": settings} for key, settings in firsts}
            facts["higher_is_better"] = known
            sets[f"{VALID}{name}"] = SetResult(scores, **facts)
    return sets


def _format_1_definitions(
    recipe: dict[str, Any], set_name: str, score_names: Iterable[str]
) -> dict[str, Definition]:
    """Format 1 has each metric's settings in the recipe, and of its gold labels just the column."""
    entries: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in recipe.items():
        if found := re.fullmatch(r"train\.metrics\.(\d+)\.(.+)", key):
            entries[found[1]][found[2]] = value
    by_label = {}
    for settings in entries.values():
        settings["class_name"] = settings.pop("name")
        label, column = settings.pop("id", settings["class_name"]), settings.pop("inputs")[0]
        if {"test", set_name, f"test.{set_name}"} & set(settings.pop("sets", ["test"])):
            by_label[label] = {"settings": settings, "column": column}
    return {
        name: by_label[label]
        for label in sorted(by_label, key=len)  # the longest label that fits a name wins
        for name in score_names
        if f"{name}_".startswith(f"{label}_")
    }


def _example(stored: dict[str, Any]) -> Example:
    fields = {name: Marked(**text) for name, text in stored["fields"].items()}
    return Example(stored["id"], stored["score"], fields)
