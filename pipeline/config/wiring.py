"""Which step makes which column, and which sets each step and metric works on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from types import NoneType

from pipeline.config.sections import SPLITS
from pipeline.config.signatures import alternatives, ports
from pipeline.config.specs import Config, MetricSpec, Part, SetSpec, Step


@dataclass
class Needs:
    """The steps that must run to give some columns, and the columns those start from."""

    steps: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)


def producer(config: Config, column: str, before: Step | None = None) -> Step | None:
    """The last step ahead of `before` that writes `column`; None if it comes from the data."""
    return next((s for s in reversed(_ahead(config, before)) if column in s.keys.out), None)


def needs(config: Config, columns: Iterable[str], before: Step | None = None) -> Needs:
    """What it takes to have `columns` ahead of the step `before`, or at the end."""
    result = Needs(sources=set(columns))
    for step in reversed(_ahead(config, before)):
        if result.sources & set(step.keys.out):
            result.steps.add(step.id)
            result.sources = result.sources - set(step.keys.out) | set(step.keys.in_)
    return result


def is_named(spec: SetSpec, name: str, default_split: str | None = None) -> bool:
    """Whether `name` (a split, `split.set`, or a set of `default_split` or of any) means `spec`."""
    if name in SPLITS:
        return name == spec.split
    is_its_name = name in (spec.name, spec.base_name)
    return name == spec.full_name or (is_its_name and default_split in (None, spec.split))


def learning_sets(config: Config, step: Step) -> list[SetSpec]:
    """The sets that `step` is fitted or trained on."""
    if not step.learns_from:
        return []
    sets = sorted(
        config.sets(), key=lambda spec: spec.full_name
    )  # reordering a config changes nothing
    if step.keys.sets:
        return [s for s in sets if any(is_named(s, n, "train") for n in step.keys.sets)]
    train = [spec for spec in sets if spec.split == "train"]
    return [s for s in train if can_give(config, s, learning_columns(config, step, s), step)]


def learning_columns(config: Config, step: Step, spec: SetSpec) -> list[str]:
    """The columns that `step` must have from `spec`.

    A target of a Model may be absent if its argument admits None, as long as another is present.
    """
    signature = ports(step.part.factory, "instances") if step.part else None
    arguments = list(signature.inputs[len(step.keys.in_) :] if signature else ())
    arguments += [signature.rest] * len(step.keys.in_y) if signature and signature.rest else []
    absent = [
        target
        for target, argument in zip(step.keys.in_y, arguments, strict=False)
        if NoneType in alternatives(argument.annotation)
        and not can_give(config, spec, [target], step)
    ]
    has_target = len(absent) < len(step.keys.in_y)
    return [column for column in step.learns_from if not (has_target and column in absent)]


def metrics_for(config: Config, spec: SetSpec) -> list[MetricSpec]:
    """The metrics that score `spec`."""
    return [
        metric
        for metric in config.metrics
        if any(is_named(spec, name) for name in metric.keys.sets)
        or (not metric.keys.sets and can_give(config, spec, metric.keys.inputs))
    ]


def optional_columns(part: Part, method: str, given: Sequence[str], spec: SetSpec) -> list[str]:
    """The set's own columns that a method gets by name, after those `given` by position."""
    signature = ports(part.factory, method)
    left_out = signature.inputs[len(given) :] if signature else ()
    return [port.name for port in left_out if port.name in spec.columns]


def selection_sets(config: Config) -> list[SetSpec]:
    """The validation sets whose first metric chooses the model."""
    names = config.train.select_on or ["valid"]
    return [
        spec
        for spec in config.sets("valid")
        if any(is_named(spec, name) for name in names)
        and config.metrics[:1] == metrics_for(config, spec)[:1] != []
    ]


def deciding_sets(config: Config) -> list[SetSpec]:
    """The sets that training can't do without: those that steps learn from, or that stop it."""
    stopping = selection_sets(config) if config.train.patience else []
    return stopping + [spec for step in config.steps for spec in learning_sets(config, step)]


def selection_score(config: Config, validation: Mapping[str, Mapping[str, float]]) -> float | None:
    """The number that chooses a model, higher better, from the scores of the valid sets."""
    if not (sets := selection_sets(config)):
        return None
    metric = config.metrics[0]
    if any(metric.label not in validation.get(spec.name, ()) for spec in sets):
        return None
    mean = fmean(validation[spec.name][metric.label] for spec in sets)
    return mean if metric.higher_is_better else -mean


def has_training(config: Config) -> bool:
    """Whether any step of the config itself learns from its data."""
    return any(learning_sets(config, step) for step in config.steps)


def can_give(
    config: Config, spec: SetSpec, columns: Iterable[str], before: Step | None = None
) -> bool:
    """Whether the set's own columns are enough to make `columns`."""
    return needs(config, columns, before).sources <= set(spec.columns)


def _ahead(config: Config, before: Step | None) -> list[Step]:
    ids = [step.id for step in config.steps]
    return config.steps[: ids.index(before.id)] if before else config.steps


def child_columns(step: Step) -> Sequence[str]:
    """The child's columns that a step's `out` stands for: any by name, or else all its `out`."""
    assert step.child is not None
    child, names = step.child, step.keys.out
    made = {name for inner in child.steps for name in inner.keys.out}
    is_by_name = set(names) <= made and needs(child, names).sources <= set(child.inputs)
    return names if is_by_name or set(names) <= set(child.outputs) else child.outputs
