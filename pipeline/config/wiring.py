"""Which step makes which column, and which sets each step and metric works on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pipeline.config.signatures import ports
from pipeline.config.specs import Config, MetricSpec, SetSpec, Step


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
    in_split = default_split in (None, spec.split)
    return name in (spec.split, spec.label) or (name == spec.name and in_split)


def learning_sets(config: Config, step: Step) -> list[SetSpec]:
    """The sets that `step` is fitted or trained on."""
    if not step.learns_from:
        return []
    if step.keys.sets:
        return [s for s in config.sets() if any(is_named(s, n, "train") for n in step.keys.sets)]
    sources = needs(config, step.learns_from, step).sources
    return [spec for spec in config.sets("train") if sources <= set(spec.columns)]


def metrics_for(config: Config, spec: SetSpec) -> list[MetricSpec]:
    """The metrics that score `spec`."""
    return [
        metric
        for metric in config.metrics
        if any(is_named(spec, name) for name in metric.keys.sets)
        or (not metric.keys.sets and needs(config, metric.keys.inputs).sources <= set(spec.columns))
    ]


def metric_inputs(metric: MetricSpec, spec: SetSpec) -> tuple[Sequence[str], list[str]]:
    """The columns a metric gets by position, and the optional ones it gets by name."""
    signature = ports(metric.part.factory)
    left_out = signature.inputs[len(metric.keys.inputs) :] if signature else ()
    return metric.keys.inputs, [port.name for port in left_out if port.name in spec.columns]


def selection_sets(config: Config) -> list[SetSpec]:
    """The validation sets whose first metric chooses the model."""
    names = config.train.select_on or ["valid"]
    return [
        spec
        for spec in config.sets("valid")
        if any(is_named(spec, name) for name in names)
        and config.metrics[:1] == metrics_for(config, spec)[:1] != []
    ]


def has_training(config: Config) -> bool:
    """Whether any step of the config itself learns from its data."""
    return any(learning_sets(config, step) for step in config.steps)


def _ahead(config: Config, before: Step | None) -> list[Step]:
    ids = [step.id for step in config.steps]
    return config.steps[: ids.index(before.id)] if before else config.steps
