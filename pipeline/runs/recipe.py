"""A config as flat settings with the checksums of its files: the form in which a run records it."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.config import wiring
from pipeline.config.sections import SPLITS
from pipeline.config.signatures import parameters
from pipeline.config.specs import Config, Part, Step, dump_step, dump_value
from pipeline.runs.files import path_checksum
from pipeline.runs.folder import Run
from pipeline.runs.manifest import FlatSettings

CHECKSUM_SUFFIX = ".sha256"
"""Beside a key that names a local file stands this key with the file's checksum."""

_NO_PART_OF_TRAINING = (
    "checkpoint_every",
    "gradient_checkpointing",
    "max_tokens",
    "metrics",
    "time_steps",
    "trackers",
)

Checksum = Callable[[str], str | None]


class Recipe(NamedTuple):
    """A config's settings, by what a change to them would mean for a run.

    Attributes:
        training: All that shapes the trained model: data, settings, code, and the steps it needs.
        chain: Every step, also those after the last trained one.
        scoring: The test sets, the metrics and the `inference` section.
    """

    training: FlatSettings
    chain: FlatSettings
    scoring: FlatSettings


def recipe_of(config: Config) -> Recipe:
    """The recipe of `config`, with its files as they were when it first looked at them."""
    checksum, dump = partial(source_checksum, config), config.dump()
    metrics = [
        entry | _file_checksums(metric.part, checksum)
        for entry, metric in zip(dump["train"].get("metrics", ()), config.metrics, strict=True)
    ]
    training = {"chainer": _steps(_steps_used_in_training(config), checksum)}
    if wiring.has_training(config):
        train = {k: v for k, v in dump["train"].items() if k not in _NO_PART_OF_TRAINING}
        if config.train.patience and metrics:
            train["metrics"] = {"0": metrics[0]}
        training["train"] = train if config.model_step else {"seed": config.train.seed}
        training["data"] = _sets(config, dump["data"], ("train", "valid"), checksum)
    training["imports"] = {}
    for path in config.imports:
        training["imports"][path.name] = "imported"
        training["imports"][path.name + CHECKSUM_SUFFIX] = checksum(str(path))
    scoring = {
        "data": _sets(config, dump["data"], ("test",), checksum),
        "train": {
            "metrics": dict(enumerate(metrics)),
            "time_steps": list(config.train.time_steps) or None,
        },
        "inference": {key: value for key, value in dump["inference"].items() if value != "auto"},
    }
    chain = {"chainer": _steps(config.steps, checksum)}
    return Recipe(_flat(training), _flat(chain), _flat(scoring))


def step_settings(step: Step, checksum: Checksum) -> FlatSettings:
    """One step's part of `Recipe.chain`."""
    return _flat({"chainer": {step.id: _step(step, checksum)}})


def part_settings(part: Part) -> FlatSettings:
    """One component's settings, and the checksums of the files that they name."""
    return _flat(dump_value(part) | _file_checksums(part, _content_version))


def named_sources(config: Config) -> list[str]:
    """Every file, catalogue part and pretrained model that `config` names, its children aside."""
    parts = [spec.reader for spec in config.sets()] + [metric.part for metric in config.metrics]
    parts += [step.part for step in config.steps if step.part]
    sources = [source for spec in config.sets() for source in spec.sources.values()]
    names = [name for _, name in _named_files(parts, "")]
    return [*map(str, config.imports), *sources, *names]


def source_checksum(config: Config, source: str) -> str | None:
    """The checksum of a local file, folder or run. Each is read once for a config.

    None for a name from the catalogue or the Hub, and for a path that is gone.
    """
    if source not in config.checksums:
        config.checksums[source] = _content_version(source)
    return config.checksums[source]


def _content_version(source: str) -> str | None:
    path = Path(source)
    if not (path.is_absolute() and path.exists()):
        return None
    # A run's model changes only when it finishes anew, while its other files may grow.
    return Run(path).manifest.finished_at if Run(path).is_finished() else path_checksum(path)


def _steps_used_in_training(config: Config) -> list[Step]:
    """Those that learn, those that feed them or early stopping, and those that they refer to."""
    used = {step.id for step in config.steps if step.kind != "transform"}
    for step in config.steps:
        used |= wiring.needs(config, step.learns_from, step).steps
    if config.train.patience and config.metrics:
        used |= wiring.needs(config, config.metrics[0].keys.inputs).steps
    for step in reversed(config.steps):
        if step.id in used and step.part:
            used |= {*(ref.step for ref in step.part.refs()), step.keys.ref or step.id}
    return [step for step in config.steps if step.id in used]


def _sets(
    config: Config, data: dict[str, Any], splits: Sequence[str], checksum: Checksum
) -> dict[str, Any]:
    entries = {key: value for key, value in data.items() if key not in SPLITS}
    for spec in config.sets(*splits):
        if not spec.held_out:
            sources = {key + CHECKSUM_SUFFIX: checksum(name) for key, name in spec.sources.items()}
            entry = data[spec.split][spec.name]
            entries[spec.full_name] = entry | sources | _file_checksums(spec.reader, checksum)
    return entries


def _steps(steps: Sequence[Step], checksum: Checksum) -> dict[str, Any]:
    order = {"pipe": [step.id for step in steps]}
    return {step.id: _step(step, checksum) for step in steps} | order


def _step(step: Step, checksum: Checksum) -> dict[str, Any]:
    entry = dump_step(step)
    if step.child:  # where it is doesn't matter, but each of its steps shapes what is learned here
        entry["config_path"] = _steps(step.child.steps, checksum)
    return entry | _file_checksums(step.part, checksum)


def _file_checksums(part: Part | None, checksum: Checksum) -> dict[str, str | None]:
    return {key + CHECKSUM_SUFFIX: checksum(name) for key, name in _named_files(part, "")}


def _named_files(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """The files and pretrained models that a component's settings name, by dotted key."""
    if isinstance(value, Path):
        yield key, str(value) if value.is_absolute() else value.as_posix()
    elif isinstance(value, Part):
        for name, parameter in parameters(value.factory).items():
            setting = value.settings[name]
            if parameter.is_pretrained and isinstance(setting, str):
                setting = Path(setting)
            yield from _named_files(setting, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list | dict):
        for slot, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _named_files(item, f"{key}.{slot}")


def _flat(tree: dict[str, Any]) -> FlatSettings:
    return dict(_leaves(tree, ""))


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and any(map(_may_hold_a_path, value)):
        value = {str(index): item for index, item in enumerate(value)}  # each beside its checksum
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _leaves(item, f"{key}.{inner}" if key else inner)
    elif value is not None:
        yield key, value


def _may_hold_a_path(value: Any) -> bool:
    return isinstance(value, dict | list) or (isinstance(value, str) and os.path.isabs(value))
