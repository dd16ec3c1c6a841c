"""Format 1 -> 2. Nothing on the disk is rewritten: an old run is migrated each time it is read.

Format 2 changed some defaults. A run of format 1 must predict as it did, so a config that stands
for one gets the run's own value wherever it leaves such a setting open. Each component lists these
settings in `format_1_defaults`; in format 2 their default is None.
"""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import registry
from pipeline.config.signatures import option_groups
from pipeline.config.specs import Config, Part, Step
from pipeline.runs.folder import Run, default_run
from pipeline.runs.manifest import FlatSettings

_FORMAT_1_HOLDOUT = 0.02


def with_defaults_of_run(config: Config, run: Run | None) -> Config:
    """`config` with the defaults that held when `run` was begun, and likewise its children."""
    manifest = run.find_manifest() if run and run.holds_work() else None
    if manifest and manifest.format_version == 1:
        config = with_format_1_defaults(config, manifest.training_settings | manifest.chain)

    def with_child(step: Step) -> Step:
        if not step.child:
            return step
        copy = Run(run.step_folder(step.keys.ref or step.id)) if run else None
        child_run = copy if copy and copy.exists() else default_run(step.child)
        return replace(step, child=with_defaults_of_run(step.child, child_run))

    return replace(config, steps=list(map(with_child, config.steps)))


def with_format_1_defaults(config: Config, recorded: Mapping[str, Any]) -> Config:
    """Fill its open settings from `recorded`, a recipe; or else with format 1's defaults."""

    def filled(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [filled(item, f"{key}.{index}") for index, item in enumerate(value)]
        if isinstance(value, dict):
            return {name: filled(item, f"{key}.{name}") for name, item in value.items()}
        if not isinstance(value, Part):
            return value
        settings = filled(value.settings, key)
        for name, default in _changed_defaults(value.factory).items():
            if settings[name] is None:
                settings[name] = recorded.get(f"{key}.{name}", default)
        return replace(value, settings=settings)

    holdout = config.holdout
    if holdout in (None, "spare"):
        holdout = recorded.get("data.holdout", _FORMAT_1_HOLDOUT)
    return replace(
        config,
        holdout=holdout,
        declared_sets=[
            replace(spec, reader=filled(spec.reader, f"data.{spec.full_name}"))
            for spec in config.declared_sets
        ],
        steps=[
            replace(step, part=filled(step.part, f"chainer.{step.keys.ref or step.id}"))
            for step in config.steps
        ],
    )


def encoders_of(run: Run) -> list[str]:
    """The manifest's `encoders`, which format 1 did not record."""
    return run.find_encoders() if run.manifest.format_version == 1 else run.manifest.encoders


def with_added_settings(run: Run, stored: FlatSettings) -> FlatSettings:
    """Settings that `run` recorded, with those that its format did not have yet."""
    if run.manifest.format_version > 1:
        return stored
    added = {
        f"{key.removesuffix('class_name')}{setting}": default
        for key, component in stored.items()
        if key.endswith(".class_name") and component in registry.names()
        for setting, default in _changed_defaults(registry.get(component)).items()
    }
    return added | stored


def _changed_defaults(factory: registry.Factory) -> Mapping[str, Any]:
    owners = (factory, *option_groups(factory).values())
    return ChainMap(*(getattr(owner, "format_1_defaults", {}) for owner in owners))
