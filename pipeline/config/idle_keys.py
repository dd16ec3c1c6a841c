"""Keys that would do nothing are refused: whoever set one believes that it shaped the scores."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import registry
from pipeline.config import wiring
from pipeline.config.sections import TrainSettings
from pipeline.config.signatures import is_component, parameters
from pipeline.config.specs import Config, Part
from pipeline.config.tree import Place, Problems

_ALWAYS_IN_USE = ("seed", "precision", "max_tokens", "trackers", "time_steps", "metrics")
_FOR_PRETRAINED_LAYERS = (
    "layer_decay",
    "frozen_layers",
    "unfreeze_every",
    "lora_rank",
    "gradient_checkpointing",
)
_DEFAULTS = TrainSettings()


def without_idle_keys(config: Config, stated: Mapping[str, Place], problems: Problems) -> Config:
    """Note each idle key among the dotted keys `stated`. One that is only inherited is dropped."""
    idle = idle_keys(config)
    for key in (key for key in idle if key in stated):
        problems.add(stated[key], idle[key])
    defaults = {key: value for key, value in vars(_DEFAULTS).items() if f"train.{key}" in idle}
    return replace(config, train=replace(config.train, **defaults))


def idle_keys(config: Config) -> dict[str, str]:
    """The dotted keys that would do nothing in this config, each with the cause and the remedy."""
    return {key: f"it has no effect, since {cause}" for key, cause in _idle_keys(config)}


def changed_train_keys(config: Config) -> list[str]:
    """The dotted keys of `train` that are not at their defaults."""
    values = vars(config.train).items()
    return [f"train.{key}" for key, value in values if value != getattr(_DEFAULTS, key)]


def _idle_keys(config: Config) -> Iterator[tuple[str, str]]:
    if config.holdout and any(not spec.held_out for spec in config.sets("valid")):
        yield "data.holdout", "the config has a valid set. Remove one of them."
    if config.inference.precision == "int8" and not _has_pretrained_model(config):
        yield "inference.precision", "int8 is for transformers, and there is none here. Remove it."
    model = config.model_step
    if not (model and model.part and wiring.learning_sets(config, model)):
        for key in parameters(TrainSettings):
            if key not in _ALWAYS_IN_USE:
                yield f"train.{key}", f"no Model is trained here. {_remedy(config, key)}"
        return
    if not _may_fine_tune(model.part):
        for key in _FOR_PRETRAINED_LAYERS:
            yield f"train.{key}", "no pretrained layer is fine-tuned here. Remove it."
    if not config.sets("valid"):
        yield "train.validate_every", "there is no valid set. Add one, or set data.holdout."
    if sum(spec.split == "train" and not config.is_raw(spec) for spec in config.declared_sets) < 2:
        yield "train.sampling", "there is just one train set. Remove it."


def _remedy(config: Config, key: str) -> str:
    for step in config.steps:
        if step.part and key in step.part.settings:
            return f"Set chainer.{step.id}.{key} in its place."
    return "Remove it."


def _has_pretrained_model(config: Config) -> bool:
    def holds_one(part: Part) -> bool:
        has_own = any(parameter.is_pretrained for parameter in parameters(part.factory).values())
        return has_own or any(map(holds_one, part.nested_parts()))

    steps = (step for nested in (config, *config.descendants()) for step in nested.steps)
    return any(holds_one(step.part) for step in steps if step.part)


def _may_fine_tune(model: Part) -> bool:
    """A user's own component may hold layers that its config doesn't show. Training will tell."""

    def fine_tunes(part: Part) -> bool:
        declared = part.factory.fine_tunes(part.settings) if is_component(part.factory) else None
        if declared is not None:
            return bool(declared)
        return not registry.is_built_in(part.name) or any(map(fine_tunes, part.nested_parts()))

    return fine_tunes(model)
