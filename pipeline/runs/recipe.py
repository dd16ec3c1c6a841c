"""Everything in a config that shapes the trained model, and how two such recipes differ."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import download
from pipeline.config import wiring
from pipeline.config.specs import Config, SetSpec, dump_step
from pipeline.runs.folder import Run

Recipe = dict[str, Any]
"""Values by their `--set` key."""
Allowance = Callable[[str, Any, Any], bool]
"""(key, old value, new value) -> whether that change is harmless."""

_NOT_IN_RECIPE = ("checkpoint_every", "max_tokens", "metrics")
_CONTENT = ".sha256"


def recipe(config: Config) -> Recipe:
    """The settings that training uses, and the checksums of its data and code."""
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
    sections: Recipe = {"chainer": {s.id: dump_step(s) for s in config.steps if s.id in steps}}
    for settings in sections["chainer"].values():
        settings.pop("config_path", None)  # the child is compared by its own recipe
    if wiring.has_training(config):
        sections["train"] = train if config.model_step else {"seed": config.train.seed}
        sections["data"] = {key: dump["data"][key] for key in ("holdout", "seed")}
        for spec in config.sets("train", "valid"):
            if not spec.held_out:
                entry = dump["data"][spec.split][spec.name] | {f"source{_CONTENT}": _checksum(spec)}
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
                found.append(f"{subject}: the contents of the file have changed")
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


def _checksum(spec: SetSpec) -> str | None:
    """None for a catalogue set, which the downloader verifies, and for a file that is gone."""
    path = Path(spec.keys.source)
    return download.sha256(path) if path.is_absolute() and path.exists() else None


def _flatten(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _flatten(item, f"{key}.{inner}" if key else inner)
    elif value is not None:
        yield key, value


def _show(value: Any) -> str:
    return "not set" if value is None else repr(value)
