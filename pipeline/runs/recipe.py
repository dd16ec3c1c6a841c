"""Everything in a config that shapes the trained model, and how two such recipes differ."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import registry
from pipeline.config import wiring
from pipeline.config.idle_keys import idle_keys
from pipeline.config.sections import SPLITS, MetricKeys, SetKeys, StepKeys, TrainSettings
from pipeline.config.signatures import REQUIRED, parameters
from pipeline.config.specs import Config, Part, Step, dump_step, dump_value
from pipeline.runs.files import path_checksum
from pipeline.runs.folder import Run
from pipeline.runs.migration import as_trained, stored_recipe

Recipe = dict[str, Any]
"""Values by their `--set` key."""
Allowance = Callable[[str, Any, Any], bool]
"""(key, old value, new value) -> whether that change is harmless."""
Checksum = Callable[[str], str | None]

_NOT_IN_RECIPE = ("checkpoint_every", "max_tokens", "metrics", "time_steps", "trackers")
_CONTENT = ".sha256"


def recipe(config: Config, checksum: Checksum | None = None) -> Recipe:
    """The settings that training uses, and the checksums of its local data, models and code."""
    checksum = checksum or checksums()
    dump = config.dump()
    steps = {step.id for step in config.steps if step.kind != "transform"}
    for step in config.steps:
        steps |= wiring.needs(config, step.learns_from, step).steps
    train = {key: value for key, value in dump["train"].items() if key not in _NOT_IN_RECIPE}
    if config.train.patience and config.metrics:
        train["metrics"] = {"0": _metrics_recipe(config, checksum)[0]}
        steps |= wiring.needs(config, config.metrics[0].keys.inputs).steps
    for step in reversed(config.steps):
        if step.id in steps and step.part:
            steps |= {*(ref.step for ref in step.part.refs()), step.keys.ref or step.id}
    used = [step for step in config.steps if step.id in steps]
    sections: Recipe = {"chainer": _steps_recipe(used, checksum)}
    if wiring.has_training(config):
        sections["train"] = train if config.model_step else {"seed": config.train.seed}
        sections["data"] = _data_recipe(config, ("train", "valid"), checksum)
    sections["imports"] = {
        key: value
        for path in config.imports
        for key, value in ((path.name, "imported"), (path.name + _CONTENT, checksum(str(path))))
    }
    return dict(_flatten(sections, ""))


def scoring_recipe(config: Config, checksum: Checksum | None = None) -> Recipe:
    """The test sets and the metrics."""
    checksum = checksum or checksums()
    sections = {
        "data": _data_recipe(config, ("test",), checksum),
        "train": {
            "metrics": dict(enumerate(_metrics_recipe(config, checksum))),
            "time_steps": list(config.train.time_steps) or None,
        },
    }
    return dict(_flatten(sections, ""))


def chain_recipe(config: Config, checksum: Checksum | None = None) -> Recipe:
    """Every step, also those that come after training."""
    return dict(_flatten(_steps_recipe(config.steps, checksum or checksums()), "chainer"))


def edited_steps(config: Config, run: Run, checksum: Checksum | None = None) -> list[str]:
    """How the steps of `config` differ from those that `run` saved, one sentence a key."""
    return changes(stored_recipe(run, "chain"), chain_recipe(as_trained(config, run), checksum))


def differences(
    config: Config, run: Run, allowed: Allowance | None = None, checksum: Checksum | None = None
) -> list[str]:
    """How `config` differs from what trained `run`, one sentence a key."""
    config = as_trained(config, run)
    recipes, idle = (stored_recipe(run, "recipe"), recipe(config, checksum)), idle_keys(config)
    old, new = ({key: value for key, value in r.items() if key not in idle} for r in recipes)
    found = changes(old, new, allowed)
    for step in config.steps:
        copy = Run(run.step_folder(step.id))
        if step.child and copy.exists():
            # A child that trained for longer is another child.
            tolerated = None if allowed is is_longer_training else allowed
            inner = differences(step.child, copy, tolerated, checksum)
            found += [f"chainer.{step.id} -> {line}" for line in inner]
    return found


def changes(old: Recipe, new: Recipe, allowed: Allowance | None = None) -> list[str]:
    """One sentence for each key that differs.

    A file that only moved is no change, nor is a parameter that a later release added.
    """
    found = []
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if before == after or (allowed and allowed(key, before, after)):
            continue
        if key not in old and _is_default(key, new):
            continue
        if key.endswith(_CONTENT):
            subject = key.removesuffix(_CONTENT)
            if before and after and old.get(subject) == new.get(subject):
                found.append(f"{subject}: its contents have changed")
        elif not (old.get(key + _CONTENT) and old[key + _CONTENT] == new.get(key + _CONTENT)):
            found.append(f"{key}: {_show(before)} in the run, {_show(after)} now")
    return found


def is_in_recipe(step: Step, run: Run) -> bool:
    """Whether training in `run` uses `step`."""
    return f"chainer.{step.id}.id" in run.manifest["recipe"]


def has_same_settings(step: Step, first: Run, second: Run) -> bool:
    """Whether two runs built `step` alike, whatever they fitted it on."""
    old, new = (_of_step(stored_recipe(run, "chain"), step) for run in (first, second))
    return not changes(old, new)


def is_as_saved(step: Step, run: Run, check_files: bool) -> bool:
    """False if the step, or a file that it names, was edited after `run` saved it."""
    now = _step_recipe(step, _checksum if check_files else lambda _: None)
    then = _of_step(stored_recipe(run, "chain"), step)
    return not changes(then, dict(_flatten(now, f"chainer.{step.id}")))


def is_longer_training(key: str, before: Any, after: Any) -> bool:
    """The one change that `--resume` accepts."""
    is_limit = key in ("train.epochs", "train.max_steps")
    return is_limit and before is not None and (after is None or after > before)


def is_harmless_to_a_run(key: str, *_: Any) -> bool:
    """A run named by its folder may predict in another precision, and outlives its sources."""
    return key == "train.precision" or key.endswith(_CONTENT)


def part_recipe(part: Part) -> Recipe:
    """One component's settings, and the checksums of the files that they name."""
    settings: Recipe = dump_value(part)
    return dict(_flatten(settings | _contents(part, _checksum), ""))


def named_sources(config: Config) -> list[str]:
    """Every file, catalogue part and pretrained model that `config` names, its children aside."""
    parts = [spec.reader for spec in config.sets()] + [metric.part for metric in config.metrics]
    parts += [step.part for step in config.steps if step.part]
    sources = [source for spec in config.sets() for source in spec.sources.values()]
    names = [name for _, name in _files(parts, "")]
    return [*map(str, config.imports), *sources, *names]


def checksums() -> Checksum:
    """A function that reads each file only once, to share among many recipes."""
    return cache(_checksum)


def _is_default(key: str, within: Recipe) -> bool:
    owner, _, name = key.rpartition(".")
    component = within.get(f"{owner}.class_name") or within.get(f"{owner}.name")
    sections: list[Any] = [TrainSettings] if owner == "train" else []
    if component in registry.names():
        sections = [registry.get(component), SetKeys, StepKeys, MetricKeys]
    defaults = [own[name].default for own in map(parameters, sections) if name in own]
    return bool(defaults) and defaults[0] is not REQUIRED and dump_value(defaults[0]) == within[key]


def _of_step(chain: Recipe, step: Step) -> Recipe:
    return {key: value for key, value in chain.items() if key.startswith(f"chainer.{step.id}.")}


def _data_recipe(config: Config, splits: Sequence[str], checksum: Checksum) -> Recipe:
    data = config.dump()["data"]
    entries = {key: value for key, value in data.items() if key not in SPLITS}
    for spec in config.sets(*splits):
        if not spec.held_out:
            content = {key + _CONTENT: checksum(source) for key, source in spec.sources.items()}
            entries[spec.label] = (
                data[spec.split][spec.name] | content | _contents(spec.reader, checksum)
            )
    return entries


def _metrics_recipe(config: Config, checksum: Checksum) -> list[Recipe]:
    entries = zip(config.dump()["train"].get("metrics", ()), config.metrics, strict=True)
    return [entry | _contents(metric.part, checksum) for entry, metric in entries]


def _steps_recipe(steps: Sequence[Step], checksum: Checksum) -> Recipe:
    order = {"pipe": [step.id for step in steps]}
    return {step.id: _step_recipe(step, checksum) for step in steps} | order


def _step_recipe(step: Step, checksum: Checksum) -> Recipe:
    entry = dump_step(step)
    if step.child:  # where it is doesn't matter, but each of its steps shapes what is learned here
        entry["config_path"] = _steps_recipe(step.child.steps, checksum)
    return entry | _contents(step.part, checksum)


def _contents(part: Part | None, checksum: Checksum) -> Recipe:
    return {key + _CONTENT: checksum(name) for key, name in _files(part, "")}


def _files(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """The files and pretrained models that a component's settings name, by dotted key."""
    if isinstance(value, Path):
        yield key, str(value) if value.is_absolute() else value.as_posix()
    elif isinstance(value, Part):
        for name, parameter in parameters(value.factory).items():
            setting = value.settings[name]
            is_model = parameter.is_pretrained and isinstance(setting, str)
            yield from _files(Path(setting) if is_model else setting, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list | dict):
        for slot, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _files(item, f"{key}.{slot}")


def _checksum(source: str) -> str | None:
    """None for a name from the catalogue or the Hub, and for a path that is gone."""
    path = Path(source)
    if not (path.is_absolute() and path.exists()):
        return None
    # A run's model changes only when it finishes anew, while its other files may grow.
    return Run(path).manifest.get("finished") or path_checksum(path)


def _flatten(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and any(map(_may_hold_a_path, value)):
        value = {str(index): item for index, item in enumerate(value)}  # each beside its checksum
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _flatten(item, f"{key}.{inner}" if key else inner)
    elif value is not None:
        yield key, value


def _may_hold_a_path(value: Any) -> bool:
    return isinstance(value, dict | list) or (isinstance(value, str) and os.path.isabs(value))


def _show(value: Any) -> str:
    return "not set" if value is None else repr(value)
