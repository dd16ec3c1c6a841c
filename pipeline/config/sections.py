"""The keys that belong to the engine. As with components, each signature is the schema."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

SPLITS = ("train", "valid", "test")
CHAINER_KEYS = ("in", "in_y", "out", "pipe")
# Both end up as file names.
SET_NAME = r"\w[\w .-]*"
StepId = Annotated[str, Field(pattern=r"^\w[\w-]*$")]

Temperature = Annotated[float, Field(ge=1)]

Names = Sequence[str]
"""In a config, one name may stand for a list of one."""


@dataclass(frozen=True)
class TopLevel:
    """A whole config, after `extends`."""

    chainer: dict[str, Any]
    variables: dict[str, Any] | None = None
    imports: Names = ()
    data: dict[str, Any] | None = None
    train: dict[str, Any] | None = None
    inference: dict[str, Any] | None = None
    defaults_for: dict[str, dict[str, Any] | None] | None = None


@dataclass(frozen=True)
class DefaultFor:
    """An entry of `defaults_for`: a default that suits only the config's own training data.

    Args:
        source: How the source of each other train set must begin.
        otherwise: What to do for other data.
    """

    source: str
    otherwise: str


@dataclass(frozen=True)
class DataSection:
    """Named sets in three splits.

    Args:
        holdout: With no `valid`, the share of each train set's groups that is held out. By
            default 2%, or up to 20% if that gives fewer than 50 examples. `spare` takes no more
            than training can spare: at most 5%, and neither a label's last example nor a handful.
        seed: Seeds the holdout, the folds and the samples, apart from `train.seed`.
        folds: For cross-validation, the number of parts that each train set's groups fall into.
        fold: Which of those parts, from 1, is tested on and not trained on.
    """

    train: dict[str, Any] | None = None
    valid: dict[str, Any] | None = None
    test: dict[str, Any] | None = None
    holdout: Annotated[float, Field(ge=0, lt=1)] | Literal["spare"] | None = None
    seed: NonNegativeInt = 0
    folds: Annotated[int, Field(ge=2)] | None = None
    fold: PositiveInt | None = None


@dataclass(frozen=True)
class SetKeys:
    """What every set takes beside its reader's parameters."""

    source: str
    fraction: Annotated[float, Field(ge=0, le=1)] = 1.0
    limit: PositiveInt | None = None
    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0
    without: str | None = None
    rename: dict[str, str] | None = None


@dataclass(frozen=True)
class ChainerSection:
    """The chain's own columns and its steps."""

    in_: Names
    out: Names
    pipe: list[dict[str, Any]]
    in_y: Names = ()


@dataclass(frozen=True)
class StepKeys:
    """What every step takes beside its component's parameters."""

    in_: Names = ()
    out: Names = ()
    id: StepId | None = None
    in_y: Names = ()
    fit_on: Names = ()
    sets: Names = ()
    each: Names = ()
    ref: str | None = None
    config_path: str | None = None


@dataclass(frozen=True)
class MetricKeys:
    """What every metric takes beside its own parameters."""

    inputs: Names
    id: StepId | None = None
    sets: Names = ()


@dataclass(frozen=True)
class TrainSettings:
    """The `train` section. docs/training.md describes each key."""

    epochs: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt = 8
    accumulation: PositiveInt = 1
    max_tokens: PositiveInt | None = None
    learning_rate: PositiveFloat = 2e-5
    head_learning_rate: PositiveFloat | None = None
    layer_decay: Annotated[float, Field(gt=0, le=1)] | None = None
    frozen_layers: PositiveInt | None = None
    unfreeze_every: PositiveInt | None = None
    lora_rank: PositiveInt | None = None
    gradient_checkpointing: bool = False
    sampling: Literal["uniform"] | Temperature | dict[str, PositiveFloat] | None = None
    weight_decay: NonNegativeFloat = 0.01
    warmup: NonNegativeFloat = 0.1
    clip_norm: NonNegativeFloat = 1.0
    validate_every: PositiveInt | None = None
    patience: PositiveInt | None = None
    select_on: Names = ()
    checkpoint_every: PositiveInt | None = None
    seed: NonNegativeInt = 0
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    trackers: Names = ()
    time_steps: Names = ()
    metrics: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class InferenceSettings:
    """The `inference` section: how a trained run predicts and is scored.

    Args:
        precision: `auto` is that of `train.precision`. `int8` is for transformers on a CPU.
    """

    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = "auto"
