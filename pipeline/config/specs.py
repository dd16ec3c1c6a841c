"""A checked config: what the rest of the engine works from."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from pipeline.config.sections import (
    SPLITS,
    InferenceSettings,
    MetricKeys,
    SetKeys,
    StepKeys,
    TrainSettings,
)
from pipeline.config.signatures import kind_of
from pipeline.config.tree import Place, Tree
from registry import Factory

FOLD_SUFFIX = "-fold"


@dataclass(frozen=True)
class Ref:
    """A parameter that is the component of an earlier step.

    `classes` are those that the parameter takes; none if it takes a pretrained model.
    """

    step: str
    classes: tuple[type, ...] = ()


@dataclass(frozen=True)
class Part:
    """A component with all its settings, defaults included. A setting may hold Parts and Refs."""

    name: str
    factory: Factory
    settings: dict[str, Any]

    def refs(self) -> list[Ref]:
        """Its references to other steps, at any depth."""
        direct = [value for value in _leaves(self.settings) if isinstance(value, Ref)]
        return direct + [ref for part in self.nested_parts() for ref in part.refs()]

    def nested_parts(self) -> list["Part"]:
        """The components that its own settings hold."""
        return [value for value in _leaves(self.settings) if isinstance(value, Part)]


@dataclass(frozen=True)
class SetSpec:
    """A named set. One that is `held_out`, a holdout or a fold, is part of a train set."""

    split: str
    name: str
    keys: SetKeys
    reader: Part
    place: Place
    held_out: bool = False

    @property
    def full_name(self) -> str:
        """`split.name`, which is unique."""
        return f"{self.split}.{self.name}"

    @property
    def base_name(self) -> str:
        """Its name, or for a fold that of its train set."""
        is_fold = self.held_out and self.split == "test"
        return self.name.removesuffix(FOLD_SUFFIX) if is_fold else self.name

    @property
    def columns(self) -> list[str]:
        """The columns that its reader gives, by their names here."""
        return [self.renamed(name) for name in (*getattr(self.reader.factory, "columns", ()), "id")]

    @property
    def sources(self) -> dict[str, str]:
        """What it reads, by the key that names it."""
        named = {"source": self.keys.source, "without": self.keys.without}
        return {key: source for key, source in named.items() if source}

    def renamed(self, column: str) -> str:
        """What the steps call one of its reader's columns."""
        return (self.keys.rename or {}).get(column, column)


@dataclass(frozen=True)
class Step:
    """One step of the pipe: a component, a `ref` to an earlier one, or a child config."""

    id: str
    keys: StepKeys
    place: Place
    part: Part | None = None
    child: "Config | None" = None

    @property
    def kind(self) -> str:
        """Its component's kind; a `ref` or a child learns nothing here, and is a transform."""
        return kind_of(self.part.factory) if self.part and not self.keys.ref else "transform"

    @property
    def learns_from(self) -> list[str]:
        """The columns it is fitted or trained on; none for a transform."""
        return list([*self.keys.in_, *self.keys.in_y] if self.kind == "model" else self.keys.fit_on)


@dataclass(frozen=True)
class MetricSpec:
    """One entry of `train.metrics`."""

    label: str
    keys: MetricKeys
    part: Part
    place: Place

    @property
    def higher_is_better(self) -> bool:
        """Whether a higher value of the metric is a better one."""
        return getattr(self.part.factory, "higher_is_better", True)

    @property
    def value_range(self) -> tuple[float, float] | None:
        """Its lowest and highest possible value, if it has both."""
        return getattr(self.part.factory, "value_range", None)


@dataclass(frozen=True)
class Config:
    """A whole config.

    Attributes:
        path: Its file, or its folder if it is a run's; None if it was given as a dict.
        declared_sets: The sets as they are written. `sets()` gives those that are in use.
        checksums: A cache of the checksums of the files that it names, so that each is read once.
    """

    name: str
    path: Path | None
    variables: Tree
    imports: list[Path]
    declared_sets: list[SetSpec]
    holdout: float | Literal["spare"] | None
    data_seed: int
    folds: int | None
    fold: int | None
    inputs: Sequence[str]
    targets: Sequence[str]
    outputs: Sequence[str]
    steps: list[Step]
    train: TrainSettings
    inference: InferenceSettings
    metrics: list[MetricSpec]
    checksums: dict[str, str | None] = field(default_factory=dict, compare=False)

    def sets(self, *splits: str) -> list[SetSpec]:
        """The sets in use, held-out ones included, of the given splits or of all."""
        sets = [spec for spec in self.declared_sets if spec.keys.fraction > 0]
        train = [spec for spec in sets if spec.split == "train" and not self.is_raw(spec)]
        if self.holdout != 0 and not any(spec.split == "valid" for spec in sets):
            sets += [replace(spec, split="valid", held_out=True) for spec in train]
        for spec in train if self.fold else ():
            sets.append(replace(spec, split="test", name=spec.name + FOLD_SUFFIX, held_out=True))
        return [spec for split in splits or SPLITS for spec in sets if spec.split == split]

    def is_raw(self, spec: SetSpec) -> bool:
        """Whether the chain has targets and the set has none, as a corpus beside a treebank."""
        return bool(self.targets) and not set(self.targets) & set(spec.columns)

    @property
    def is_of_run(self) -> bool:
        """Whether it was opened by its run's folder, and so stands for that run as it was saved."""
        return bool(self.path and self.path.is_dir())

    @property
    def learning_step(self) -> Step | None:
        """What a `ref` to this config stands for: its Model, or else its last Estimator."""
        estimators = [step for step in self.steps if step.kind == "estimator"]
        return self.model_step or next(reversed(estimators), None)

    @property
    def model_step(self) -> Step | None:
        """The step that is trained by gradients."""
        return next((step for step in self.steps if step.kind == "model"), None)

    def sharing(self, checksums: dict[str, str | None]) -> "Config":
        """A copy that, with its children, uses that cache of checksums."""
        steps = [replace(s, child=s.child.sharing(checksums)) if s.child else s for s in self.steps]
        return replace(self, steps=steps, checksums=checksums)

    def descendants(self) -> Iterator["Config"]:
        """The configs nested in it by `config_path`, innermost first."""
        for step in self.steps:
            if step.child:
                yield from step.child.descendants()
                yield step.child

    def dump(self) -> Tree:
        """The config as JSON values, with nothing left to resolve."""
        data: Tree = {"holdout": self.holdout, "seed": self.data_seed}
        data |= {"folds": self.folds, "fold": self.fold} if self.fold else {}
        for spec in self.declared_sets:
            data.setdefault(spec.split, {})[spec.name] = dump_value(spec.reader) | _keys(spec.keys)
        metrics = [
            {"name": metric.part.name} | _keys(metric.keys) | dump_value(metric.part.settings)
            for metric in self.metrics
        ]
        return {
            "variables": self.variables,
            "imports": [str(path) for path in self.imports],
            "data": data,
            "chainer": {
                "in": list(self.inputs),
                "in_y": list(self.targets),
                "pipe": [dump_step(step) for step in self.steps],
                "out": list(self.outputs),
            },
            "train": _keys(replace(self.train, metrics=metrics)),
            "inference": _keys(self.inference),
        }


def dump_step(step: Step) -> Tree:
    """A step as JSON values."""
    component = dump_value(step.part) if step.part and not step.keys.ref else {}
    return {"id": step.id} | component | _keys(step.keys)


def _keys(section: Any) -> Tree:
    values = dump_value(asdict(section))
    return {key.removesuffix("_"): value for key, value in values.items() if value != []}


def dump_value(value: Any) -> Any:
    """A component or a setting as JSON values."""
    if isinstance(value, Part):
        return {"class_name": value.name} | dump_value(value.settings)
    if isinstance(value, Ref):
        return {"ref": value.step}
    if isinstance(value, dict):
        return {str(key): dump_value(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [dump_value(item) for item in value]
    return to_jsonable_python(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value
