"""The wiring check: every column has a source and every set a use, before anything loads."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pipeline.config import wiring
from pipeline.config.sections import SPLITS
from pipeline.config.signatures import Outputs, call_method, offers, ports
from pipeline.config.specs import Config, Part, SetSpec, Step
from pipeline.config.tree import Place, Problems
from pipeline.contracts import Component, KnowsLabels
from pipeline.errors import choices

Found = Iterator[tuple[Place, str]]


def check_wiring(config: Config, root: Place, problems: Problems) -> None:
    """Note all wiring problems. Sets are checked last: their problems follow from the others."""
    found = list(_unknown_columns(config, root))
    referred = {ref.step for step in config.steps if step.part for ref in step.part.refs()}
    for step in config.steps:
        found += _step_ports(step, is_referred_to=step.id in referred)
    for metric in config.metrics:
        found += _count(metric.part, "__call__", metric.keys.inputs, metric.place / "inputs")
    ids = [step.id for step in config.steps]
    for name in set(config.train.time_steps) - set(ids):
        found.append((root / "train" / "time_steps", f"no step is '{name}'. {choices(name, ids)}"))
    for spec in config.declared_sets:
        given = getattr(spec.reader.factory, "columns", ())
        for name in set(spec.keys.rename or ()) - set(given):
            found.append((spec.place / "rename", f"there is no '{name}'. {choices(name, given)}"))
        if len(set(spec.columns)) < len(spec.columns) and spec.keys.rename:
            found.append((spec.place / "rename", "two columns would share a name."))
    models = [step for step in config.steps if step.kind == "model"]
    for step in models[1:]:
        found.append((step.place, "a config trains one model. Nest this one by `config_path`."))
    if not found:
        found += [*_inference(config, root), *_learning(config), *_scoring(config, root)]
        found += _folds(config, root / "data" / "folds")
    for place, message in found:
        problems.add(place, message)


def _unknown_columns(config: Config, root: Place) -> Found:
    known = [*config.inputs, *config.targets]
    known += [column for spec in config.declared_sets for column in spec.columns]

    def unknown(columns: Iterable[str], place: Place) -> Found:
        for column in columns:
            if column not in known:
                yield place, f"nothing before it produces '{column}'. {choices(column, known)}"
                known.append(column)  # so that it is told once

    for step in config.steps:
        yield from unknown(step.keys.in_, step.place / "in")
        yield from unknown(step.keys.in_y, step.place / "in_y")
        yield from unknown(step.keys.fit_on, step.place / "fit_on")
        known += step.keys.out
    yield from unknown(config.outputs, root / "chainer" / "out")
    for metric in config.metrics:
        yield from unknown(metric.keys.inputs, metric.place / "inputs")
    read = {column for spec in config.declared_sets for column in spec.columns}
    for column in config.targets if read else ():
        if column not in read:
            yield root / "chainer" / "in_y", f"no reader gives '{column}'. {choices(column, read)}"


def _step_ports(step: Step, is_referred_to: bool) -> Found:
    keys, place = step.keys, step.place
    has_columns = bool(keys.in_ or keys.out) or not is_referred_to or step.kind == "model"
    if has_columns and not (keys.in_ and 0 < len(keys.out) == len(set(keys.out))):
        yield place, "a step needs at least one `in` and one `out`, and each `out` just once."
        return
    if not set(keys.each) <= set(keys.in_) or (keys.each and step.kind != "transform"):
        yield place / "each", "name some of the step's `in`, on a step that learns nothing here."
    if step.child and has_columns:
        given = wiring.child_columns(step)
        child = Outputs(tuple(given), (object,) * len(given))
        if len(keys.in_) != len(step.child.inputs):
            yield place / "in", f"its config takes [{', '.join(step.child.inputs)}]. Give those."
        yield from _outputs(step, child)
    if step.part is None:
        return
    if has_columns:
        yield from _count(step.part, call_method(step.part.factory), keys.in_, place / "in")
        if signature := ports(step.part.factory):
            yield from _outputs(step, signature.outputs)
    if step.kind == "estimator":
        yield from _count(step.part, "fit", keys.fit_on, place / "fit_on")
        for method in ("save", "load"):  # or it would be scored as if never fitted
            if getattr(step.part.factory, method) is getattr(Component, method):
                yield place, f"'{step.part.name}' has no method `{method}`. Define it."
    if step.kind == "model" and keys.in_y:
        yield from _count(step.part, "instances", step.learns_from, place / "in_y")
    is_ready_made = step.kind == "transform" and offers(step.part.factory, KnowsLabels)
    misplaced = {
        "in_y": keys.in_y and step.kind != "model" and not is_ready_made,
        "fit_on": keys.fit_on and step.kind != "estimator",
        "sets": keys.sets and step.kind == "transform",
    }
    for key in filter(misplaced.get, misplaced):
        yield place / key, f"'{step.part.name}' is of the kind {step.kind}. Remove `{key}`."


def _count(part: Part, method: str, columns: Sequence[str], place: Place) -> Found:
    signature = ports(part.factory, method)
    if signature is None:
        yield place, f"'{part.name}' has no method `{method}`. Define it."
    elif not signature.accepts(len(columns)):
        expected = ", ".join(port.name for port in signature.inputs)
        yield place, f"'{part.name}' takes the columns [{expected}], and got {len(columns)}."
    else:
        in_order = [port.name for port in signature.inputs[: len(columns)]]
        if in_order != list(columns) and sorted(in_order) == sorted(columns):
            yield place, f"columns go by position. Write them in the order [{', '.join(in_order)}]."


def _outputs(step: Step, given: Outputs) -> Found:
    if given.positions(step.keys.out) is None:
        by_name = f", or pick from {', '.join(given.names)}" if given.names else ""
        yield (
            step.place / "out",
            f"the step gives {len(given.types or ())} columns. Name all of them in order{by_name}.",
        )


def _inference(config: Config, root: Place) -> Found:
    for column in sorted(wiring.needs(config, config.outputs).sources - set(config.inputs)):
        yield root / "chainer" / "in", f"the chain's `out` needs '{column}'. Add it here."


def _learning(config: Config) -> Found:
    used = set()
    for step in config.steps:
        sets = wiring.learning_sets(config, step)
        used |= {spec.full_name for spec in sets}
        yield from _set_names(config, step.keys.sets, step.place / "sets", "train")
        for spec in sets:
            columns = wiring.learning_columns(config, step, spec)
            yield from _lacking(spec, wiring.needs(config, columns, step).sources, step.place)
            if spec.split == "test" or (spec.split == "valid" and step.kind == "model"):
                yield (
                    step.place / "sets",
                    f"this step may not learn from {spec.full_name}. Remove it.",
                )
        if sets and step.kind == "model" and step.part and not step.keys.in_y:
            yield from _count(step.part, "instances", step.keys.in_, step.place / "in_y")
        if step.kind == "estimator" and not sets and config.sets("train"):
            yield step.place, "no set is left to fit it on. Add one, or set data.holdout above 0."
    model = config.model_step
    names = [spec.name for spec in wiring.learning_sets(config, model)] if model else []
    shares, declared = config.train.sampling, {spec.name for spec in config.declared_sets}
    if model and isinstance(shares, dict) and not set(names) <= set(shares) <= declared:
        yield model.place, f"train.sampling needs a share for each of {', '.join(names)}."
    is_by_size = not isinstance(shares, dict | str)
    for spec in config.sets("train"):
        if spec.keys.weight != 1 and not (spec.name in names and is_by_size):
            cause = "train.sampling sets its share" if spec.name in names else "no epoch visits it"
            yield spec.place / "weight", f"it has no effect, since {cause}. Remove it."
        if spec.full_name not in used:
            yield (
                spec.place,
                (
                    f"no step learns from this set, whose columns are {', '.join(spec.columns)}. "
                    "Check the steps' `in`, `in_y`, `fit_on` and `sets`, or remove the set."
                ),
            )


def _scoring(config: Config, root: Place) -> Found:
    for metric in config.metrics:
        yield from _set_names(config, metric.keys.sets, metric.place / "sets")
    for spec in config.sets("valid", "test"):
        metrics = wiring.metrics_for(config, spec)
        must_fit = metrics or (config.metrics[:1] if spec.split == "test" else [])
        for metric in must_fit:
            yield from _lacking(
                spec, wiring.needs(config, metric.keys.inputs).sources, metric.place
            )
        for label, count in Counter(metric.label for metric in metrics).items():
            if count > 1:
                yield root / "train" / "metrics", f"two are called '{label}'. Give one an `id`."
    place = root / "train" / "select_on"
    yield from _set_names(config, config.train.select_on, place, "valid")
    if config.train.select_on and not config.train.patience:
        yield place, "it has no effect without train.patience. Set that, or remove this."
    if config.train.patience and config.sets("train") and not wiring.selection_sets(config):
        yield (
            root / "train" / "patience",
            (
                "early stopping needs a validation set that the first of train.metrics scores. "
                "Add data.valid or data.holdout, and check train.select_on."
            ),
        )


def _folds(config: Config, place: Place) -> Found:
    tests = config.sets("test")
    for label, count in Counter(spec.full_name for spec in tests).items():
        if count > 1:
            yield place, f"a fold would be named {label} too. Rename that set."
    folded = {spec.keys.source for spec in tests if spec.held_out}
    for child in config.descendants():
        for source in folded & {spec.keys.source for spec in child.sets("train", "valid")}:
            cause = f"'{child.name}' learns from {source}, and so from every fold's test examples."
            yield place, f"{cause} Give it other data."


def _set_names(
    config: Config, names: Sequence[str], place: Place, split: str | None = None
) -> Found:
    # A set that `fraction: 0` removed may still be named.
    sets = [*config.sets(), *config.declared_sets]
    removed = [spec.name for spec in config.declared_sets if not spec.keys.fraction]
    for name in names:
        if name not in (*SPLITS, *removed) and not any(
            wiring.is_named(s, name, split) for s in sets
        ):
            valid = [spec.name if split in (None, spec.split) else spec.full_name for spec in sets]
            yield place, f"there is no set '{name}'. {choices(name, [*valid, *SPLITS])}"


def _lacking(spec: SetSpec, sources: set[str], place: Place) -> Found:
    for column in sorted(sources - set(spec.columns)):
        yield (
            place,
            f"the set {spec.full_name} has no column '{column}'. {choices(column, spec.columns)}",
        )
