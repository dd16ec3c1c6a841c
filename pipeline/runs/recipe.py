"""Everything in a config that shapes the trained model, and how two such recipes differ."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import download
from pipeline.config import wiring
from pipeline.config.signatures import alternatives, parameters
from pipeline.config.specs import Config, Part, Step, dump_step
from pipeline.contracts import Pretrained
from pipeline.runs.folder import Run

Recipe = dict[str, Any]
"""Values by their `--set` key."""
Allowance = Callable[[str, Any, Any], bool]
"""(key, old value, new value) -> whether that change is harmless."""

_NOT_IN_RECIPE = ("checkpoint_every", "max_tokens", "metrics")
_CONTENT = ".sha256"


def recipe(config: Config) -> Recipe:
    """The settings that training uses, and the checksums of its local data, models and code."""
    dump = config.dump()
    steps = {step.id for step in config.steps if step.kind != "transform"}
    for step in config.steps:
        steps |= wiring.needs(config, step.learns_from, step).steps
    train = {key: value for key, value in dump["train"].items() if key not in _NOT_IN_RECIPE}
    if config.train.patience and config.metrics:
        train["metrics"] = {"0": dump["train"]["metrics"][0]}
        steps |= wiring.needs(config, config.metrics[0].keys.inputs).steps
    for step in reversed(config.steps):
        if step.id in steps and step.part:
            steps |= {*step.part.refs(), step.keys.ref or step.id}
    checksum = cache(_checksum)
    used = [step for step in config.steps if step.id in steps]
    sections: Recipe = {"chainer": {step.id: _step_recipe(step, checksum) for step in used}}
    if wiring.has_training(config):
        sections["train"] = train if config.model_step else {"seed": config.train.seed}
        sections["data"] = {key: dump["data"][key] for key in ("holdout", "seed")}
        for spec in config.sets("train", "valid"):
            if not spec.held_out:
                entry = dump["data"][spec.split][spec.name] | {
                    f"source{_CONTENT}": checksum(spec.keys.source)
                }
                sections["data"][spec.label] = entry
    sections["imports"] = {path.name + _CONTENT: download.sha256(path) for path in config.imports}
    return dict(_flatten(sections, ""))


def differences(config: Config, run: Run, allowed: Allowance = lambda *_: False) -> list[str]:
    """How `config` differs from what trained `run`, one sentence a key."""
    old, new = run.manifest["recipe"], recipe(config)
    found = []
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if before == after or allowed(key, before, after):
            continue
        if key.endswith(_CONTENT):
            subject = key.removesuffix(_CONTENT)
            if before and after and old.get(subject) == new.get(subject):
                found.append(f"{subject}: its contents have changed")
        elif not (old.get(key + _CONTENT) and old[key + _CONTENT] == new.get(key + _CONTENT)):
            found.append(f"{key}: {_show(before)} in the run, {_show(after)} now")
    for step in config.steps:
        copy = Run(run.step_folder(step.id))
        if step.child and copy.exists():
            found += [f"chainer.{step.id} -> {line}" for line in differences(step.child, copy)]
    return found


def is_longer_training(key: str, before: Any, after: Any) -> bool:
    """The one change that `--resume` accepts."""
    is_limit = key in ("train.epochs", "train.max_steps")
    return is_limit and before is not None and (after is None or after > before)


def _step_recipe(step: Step, checksum: Callable[[str], str | None]) -> Recipe:
    entry = dump_step(step)
    if step.child:  # where it is doesn't matter, but each of its steps shapes what is learned here
        entry["config_path"] = {s.id: _step_recipe(s, checksum) for s in step.child.steps}
    for key, name in _pretrained(step.part, ""):
        entry[key + _CONTENT] = checksum(name)
    return entry


def _pretrained(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """The pretrained models that a component and those nested in it name, by dotted key."""
    if isinstance(value, Part):
        for name, parameter in parameters(value.factory).items():
            setting = value.settings[name]
            if isinstance(setting, str) and Pretrained in alternatives(parameter.annotation):
                yield key + name, setting
            yield from _pretrained(setting, f"{key}{name}.")
    elif isinstance(value, list | dict):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pretrained(item, f"{key}{name}.")


def _checksum(source: str) -> str | None:
    """None for a name from the catalogue or the Hub, and for a path that is gone."""
    path = Path(source)
    if not (path.is_absolute() and path.exists()):
        return None
    # A run's model changes only when it finishes anew, while its other files may grow.
    return Run(path).manifest.get("finished") or download.sha256(path)


def _flatten(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _flatten(item, f"{key}.{inner}" if key else inner)
    elif value is not None:
        yield key, value


def _show(value: Any) -> str:
    return "not set" if value is None else repr(value)
