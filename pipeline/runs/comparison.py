"""Is this run what that config asks for? `compare` decides that.

The same differences also tell whether a single step is still as it was saved.
"""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import registry
from pipeline.config.idle_keys import idle_keys
from pipeline.config.sections import MetricKeys, SetKeys, StepKeys, TrainSettings
from pipeline.config.signatures import REQUIRED, parameters
from pipeline.config.specs import Config, Step, dump_value
from pipeline.runs.folder import Run
from pipeline.runs.manifest import FlatSettings, SetSummary
from pipeline.runs.migration import with_added_settings, with_defaults_of_run
from pipeline.runs.recipe import (
    CHECKSUM_SUFFIX,
    recipe_of,
    source_checksum,
    step_settings,
)


class Change(IntEnum):
    """How a config differs from a run, from the mildest to the gravest."""

    NONE = 0
    SCORING = 1
    """Other test sets or metrics. The model can be scored again."""
    LATER_STEPS = 2
    """Steps that training did not use. The model can predict through them as they are now."""
    LONGER_TRAINING = 3
    """More epochs or steps. Training can go on from the run."""
    TRAINING = 4
    """Anything else that shapes the model. The run is of another model."""


class Verdict(NamedTuple):
    """The gravest change, and a sentence for each difference of that kind."""

    change: Change
    reasons: list[str]

    def explained(self, opening: str, remedy: str) -> str:
        """An error message that lists the reasons."""
        return "\n  ".join([opening, *self.reasons]) + f"\n{remedy}"


class _Difference(NamedTuple):
    key: str
    before: Any
    after: Any

    @property
    def is_longer_training(self) -> bool:
        is_limit = self.key in ("train.epochs", "train.max_steps")
        return is_limit and self.before is not None and (not self.after or self.after > self.before)

    @property
    def is_of_contents(self) -> bool:
        return self.key.endswith(CHECKSUM_SUFFIX)

    def __str__(self) -> str:
        if self.is_of_contents:
            return f"{self.key.removesuffix(CHECKSUM_SUFFIX)}: its contents have changed"
        before, after = ("not set" if v is None else repr(v) for v in (self.before, self.after))
        return f"{self.key}: {before} in the run, {after} now"


def compare(
    config: Config,
    run: Run,
    data: Mapping[str, SetSummary] | None = None,
    opened_by_folder: bool = False,
) -> Verdict:
    """How `config` differs from what `run` recorded.

    Args:
        data: The sets as they have just been read. Only these show a change in downloaded data.
        opened_by_folder: The user named the run itself, to predict or score with it. So another
            precision is overlooked, and so are source files that have changed since.
    """
    config = with_defaults_of_run(config, run)
    recipe, manifest = recipe_of(config), run.manifest

    overlooked = {*idle_keys(config), *(["train.precision"] if opened_by_folder else [])}
    recorded = with_added_settings(run, manifest.training_settings)
    longer: list[_Difference] = []
    incompatible: list[_Difference] = []
    for difference in _differences(recorded, recipe.training):
        if difference.key in overlooked or (opened_by_folder and difference.is_of_contents):
            continue
        (longer if difference.is_longer_training else incompatible).append(difference)
    if reasons := [
        *_reasons(incompatible),
        *_differences_of_children(config, run, opened_by_folder),
    ]:
        return Verdict(Change.TRAINING, reasons)
    if reasons := list(_changed_data(manifest.data, data or {})):
        return Verdict(Change.TRAINING, reasons)
    if longer:
        return Verdict(Change.LONGER_TRAINING, _reasons(longer))
    if not manifest.finished_at:  # its later steps and its scores are still to be saved
        return Verdict(Change.NONE, [])

    if edits := list(_differences(with_added_settings(run, manifest.chain), recipe.chain)):
        return Verdict(Change.LATER_STEPS, _reasons(edits))
    if (scored_with := run.scored_with()) is None:
        return Verdict(Change.SCORING, ["no results"])
    reasons = _reasons(list(_differences(with_added_settings(run, scored_with), recipe.scoring)))
    return Verdict(Change.SCORING if reasons else Change.NONE, reasons)


def is_step_as_saved(config: Config, step: Step, run: Run) -> bool:
    """False if the step, or a file that it names, was edited after `run` saved it."""
    # A run that is named by its folder outlives the files that it was made from.
    checksum = (lambda _: None) if config.is_of_run else partial(source_checksum, config)
    return not any(_differences(_saved_settings(step, run), step_settings(step, checksum)))


def has_same_step_settings(step: Step, first: Run, second: Run) -> bool:
    """Whether two runs built `step` with the same settings, whatever they fitted it on."""
    return not any(_differences(_saved_settings(step, first), _saved_settings(step, second)))


def _saved_settings(step: Step, run: Run) -> FlatSettings:
    chain = with_added_settings(run, run.manifest.chain)
    return {key: value for key, value in chain.items() if key.startswith(f"chainer.{step.id}.")}


def _differences_of_children(config: Config, run: Run, opened_by_folder: bool) -> Iterator[str]:
    """A child that has trained for longer is another child."""
    for step in config.steps:
        copy = Run(run.step_folder(step.id))
        if step.child and copy.exists():
            verdict = compare(step.child, copy, opened_by_folder=opened_by_folder)
            if verdict.change >= Change.LONGER_TRAINING:
                yield from (f"chainer.{step.id} -> {reason}" for reason in verdict.reasons)


def _changed_data(before: Mapping[str, SetSummary], now: Mapping[str, SetSummary]) -> Iterator[str]:
    for full_name, summary in now.items():
        is_same = full_name in before and before[full_name].sha256 == summary.sha256
        if not (is_same or full_name.startswith("test.")):
            yield f"data.{full_name}: the contents of {summary.source} have changed"


def _reasons(differences: list[_Difference]) -> list[str]:
    """A sentence for each. A set that only one side has is told once, by its source."""
    whole_sets = tuple(
        difference.key.removesuffix("source")
        for difference in differences
        if difference.key.endswith(".source") and None in (difference.before, difference.after)
    )
    return [
        str(difference)
        for difference in differences
        if difference.key.endswith(".source") or not difference.key.startswith(whole_sets)
    ]


def _differences(old: FlatSettings, new: FlatSettings) -> Iterator[_Difference]:
    """A file that only moved is no difference, nor is a parameter that a later release added."""
    for key in old | new:
        difference = _Difference(key, old.get(key), new.get(key))
        if difference.before == difference.after or (key not in old and _is_default(key, new)):
            continue
        if difference.is_of_contents:
            if _was_edited_in_place(key, old, new):
                yield difference
        elif not _has_only_moved(key, old, new):
            yield difference


def _was_edited_in_place(checksum_key: str, old: FlatSettings, new: FlatSettings) -> bool:
    """Under another path, it is the path's own key that tells of the difference."""
    path_key = checksum_key.removesuffix(CHECKSUM_SUFFIX)
    are_both_known = checksum_key in old and checksum_key in new
    return are_both_known and old.get(path_key) == new.get(path_key)


def _has_only_moved(path_key: str, old: FlatSettings, new: FlatSettings) -> bool:
    checksum = old.get(path_key + CHECKSUM_SUFFIX)
    return checksum is not None and checksum == new.get(path_key + CHECKSUM_SUFFIX)


def _is_default(key: str, settings: FlatSettings) -> bool:
    owner, _, name = key.rpartition(".")
    component = settings.get(f"{owner}.class_name") or settings.get(f"{owner}.name")
    sections: list[Any] = [TrainSettings] if owner == "train" else []
    if component in registry.names():
        sections = [registry.get(component), SetKeys, StepKeys, MetricKeys]
    for known in map(parameters, sections):
        if name in known:
            default = known[name].default
            return default is not REQUIRED and dump_value(default) == settings[key]
    return False
