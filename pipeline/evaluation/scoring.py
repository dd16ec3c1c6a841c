"""Metrics over a set's columns."""

import hashlib
import logging
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from pipeline.chain.building import build
from pipeline.chain.chainer import Chain, Flow
from pipeline.config import wiring
from pipeline.config.signatures import offers
from pipeline.config.specs import Config, MetricSpec
from pipeline.contracts import Columns, LimitsInputs, Marked, Score, Scores, to_json
from pipeline.contracts.folders import PREDICTIONS
from pipeline.data.dataset import DataSet
from pipeline.errors import UserError
from pipeline.evaluation import bootstrap
from pipeline.evaluation.caveats import caveats
from pipeline.evaluation.results import WITHOUT_OVERLAP, Definition, Example, SetResult
from pipeline.runs.files import PARTIAL
from pipeline.runs.recipe import part_settings
from pipeline.runs.user_files import require_replaceable

log = logging.getLogger(__name__)

WORST_EXAMPLES = 20
_ROWS_AT_ONCE = 1024

Measured = list[tuple[MetricSpec, Score]]


def score_validation(config: Config, data: DataSet, flow: Flow) -> SetResult:
    """The number of examples in a set, and every metric that applies to it."""
    return _summary(config, data, flow, _measure(config, data, flow))


def score_for_evaluate(
    chain: Chain, sets: list[DataSet], predictions: Path | None = None
) -> Scores:
    """The scores of each set, and one file of its outputs in the folder `predictions`."""
    scores = {}
    for data in sets:
        flow = Flow(chain, data.columns())
        require_usable_inputs(data, flow)
        measured = _measure(chain.config, data, flow)
        if not predictions:
            _require_a_score(chain.config, data, measured)
        else:
            outputs = _outputs(chain.config, data, flow)
            chain.hardware.on_main(partial(_write_predictions, chain, data, outputs, predictions))
        scores[data.spec.name] = _summary(chain.config, data, flow, measured).scores
    return scores


def beside_scores_without_int8(scores: Scores, chain: Chain, sets: list[DataSet]) -> Scores:
    """`scores`, with each metric followed by the one that `chain`, which has no int8, gets."""
    both: Scores = {}
    for data in sets:
        measured = _measure(chain.config, data, Flow(chain, data.columns()))
        exact = {metric.label: float(result.value) for metric, result in measured}
        both[data.spec.name] = of_set = {}
        for name, value in scores[data.spec.name].items():
            of_set[name] = value
            if name in exact:
                of_set[f"{name}_without_int8"] = exact[name]
    return both


def score_after_training(chain: Chain, data: DataSet) -> SetResult:
    """A set's scores, with all that a report will show of it."""
    flow = Flow(chain, data.columns())
    measured = _measure(chain.config, data, flow)
    _require_a_score(chain.config, data, measured)
    groups = [record.group for record in data.records]
    resamples = {}
    for metric, result in measured:
        try:
            resamples[metric.label] = bootstrap.resampled(result, groups)
        except UserError as error:
            raise UserError(f"{metric.place}: {error}") from error
    return replace(
        _summary(chain.config, data, flow, measured),
        ranges={metric.label: metric.value_range for metric, _ in measured if metric.value_range},
        resamples={label: values for label, values in resamples.items() if values},
        worst=_worst(chain.config, data, flow, *measured[0]) if measured else [],
    )


def require_usable_inputs(data: DataSet, flow: Flow) -> None:
    """Raise, naming the file and the example, if the chain's Model can't take one of the set's."""
    chain, step = flow.chain, flow.chain.config.model_step
    if not (step and step.part and offers(step.part.factory, LimitsInputs)):
        return
    if wiring.can_give(chain.config, data.spec, step.keys.in_, step):
        for row, cause in chain.component(step.id).refusals(*flow.columns(step.keys.in_, step)):
            raise UserError(f"{data.spec.keys.source}, example {data.records[row].id}: {cause}")


def _summary(config: Config, data: DataSet, flow: Flow, measured: Measured) -> SetResult:
    scores: dict[str, float] = {"examples": len(data.records)}
    higher_is_better: dict[str, bool] = {}
    definitions: dict[str, Definition] = {}
    without_overlap = _scores_without_overlap(config, data, flow)
    for metric, result in measured:
        named, definition = _named(metric, result), _definition(config, data, flow, metric)
        definitions |= dict.fromkeys(named, definition)
        if metric.label in without_overlap:
            name = metric.label + WITHOUT_OVERLAP
            whole = {metric.label: named.pop(metric.label)}
            named = whole | {name: without_overlap[metric.label]} | named
            definitions[name] = definition | {"rows": _digest(ascii(sorted(data.overlapping)))}
        scores |= named
        higher_is_better |= dict.fromkeys(named, metric.higher_is_better)
    times, warnings = _times(config, data, flow), caveats(data, flow)
    groups = [record.group for record in data.records]
    examples = ascii([data.sha256, [record.id for record in data.records], groups])
    examples += "".join(sorted({ascii(s.basis) for _, s in measured if s.basis is not None}))
    return SetResult(
        scores=scores | times | warnings,
        higher_is_better=higher_is_better | dict.fromkeys(times | warnings, False),
        identity=_digest(examples),
        groups=len(set(groups)),
        definitions=definitions,
        caveats=list(warnings),
    )


def _measure(config: Config, data: DataSet, flow: Flow) -> Measured:
    measured = []
    for metric in wiring.metrics_for(config, data.spec):
        if result := _apply(metric, data, flow):
            measured.append((metric, result))
        else:
            log.info("%s is not defined on %s; left out.", metric.label, data.spec.full_name)
    return measured


def _apply(metric: MetricSpec, data: DataSet, flow: Flow) -> Score | None:
    by_name = wiring.optional_columns(metric.part, "__call__", metric.keys.inputs, data.spec)
    optional = dict(zip(by_name, flow.columns(by_name), strict=True))
    result = build(metric.part)(*flow.columns(metric.keys.inputs), **optional)
    return result if result is None or isinstance(result, Score) else Score(result)


def _scores_without_overlap(config: Config, data: DataSet, flow: Flow) -> dict[str, float]:
    if not 0 < len(data.overlapping) < len(data.records):
        return {}
    rest = flow.of_rows([row for row in range(len(data.records)) if row not in data.overlapping])
    results = {m.label: _apply(m, data, rest) for m in wiring.metrics_for(config, data.spec)}
    return {label: float(result.value) for label, result in results.items() if result}


def _require_a_score(config: Config, data: DataSet, measured: Measured) -> None:
    if wiring.metrics_for(config, data.spec) and not measured:
        raise UserError(
            f"{data.spec.full_name}: no metric is defined on {data.spec.keys.source}, "
            "as happens when it has no labels. "
            "Name a labelled file or its column of labels, or predict on this "
            "one with `evaluate --predictions DIR`."
        )


def _definition(config: Config, data: DataSet, flow: Flow, metric: MetricSpec) -> Definition:
    inputs = metric.keys.inputs
    gold = [name for name in inputs if name in config.targets and name in data.spec.columns]
    return {
        "settings": part_settings(metric.part),
        "column": inputs[0] if inputs else None,
        "gold": _digest(to_json(flow.columns(gold))),
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _write_predictions(chain: Chain, data: DataSet, outputs: Columns, folder: Path) -> None:
    # Its reader chooses the file's suffix, so it writes into a folder that can be thrown away.
    with TemporaryDirectory(PARTIAL, ".", folder) as staging:
        stem = Path(staging, data.spec.name + PREDICTIONS)
        written = data.reader.write_predictions(stem, data.records, outputs)
        for path in Path(staging).iterdir():
            require_replaceable(folder / path.name, chain.config)
            path.replace(folder / path.name)
    log.info("Wrote %s", folder / written.name)


def _times(config: Config, data: DataSet, flow: Flow) -> dict[str, float]:
    """For one example, in the steps that the metrics needed."""
    timed = [name for name in config.train.time_steps if name in flow.seconds]
    return {f"seconds_{name}": flow.seconds[name] / len(data.records) for name in timed}


def _named(metric: MetricSpec, result: Score) -> dict[str, float]:
    parts = {
        f"{metric.label}_{part}": value if type(value) is int else float(value)  # a count stays one
        for part, value in result.parts.items()
    }
    return {metric.label: float(result.value)} | parts


def _outputs(config: Config, data: DataSet, flow: Flow) -> Columns:
    names = [name for name in config.outputs if wiring.can_give(config, data.spec, [name])]
    return dict(zip(names, flow.columns(names), strict=True))


def _worst(
    config: Config, data: DataSet, flow: Flow, metric: MetricSpec, result: Score
) -> list[Example]:
    """The examples that score lowest, but none that is as good as the set's best."""
    by_row = _example_scores(result)
    signed_scores = {
        row: value if metric.higher_is_better else -value for row, value in by_row.items()
    }
    best = max(signed_scores.values(), default=0)
    all_fail = metric.higher_is_better and best <= 0
    rows = [row for row, signed_score in signed_scores.items() if signed_score < best or all_fail]
    random.Random(0).shuffle(rows)  # many tie, and those that open a file share one topic
    rows = sorted(rows, key=signed_scores.__getitem__)[:WORST_EXAMPLES]
    outputs, examples = _outputs(config, data, flow.of_rows(rows)), []
    for place, row in enumerate(rows):
        record = data.records[row]
        shown = data.reader.show(record, {name: column[place] for name, column in outputs.items()})
        fields = {k: v if isinstance(v, Marked) else Marked(str(v)) for k, v in shown.items()}
        examples.append(Example(record.id, by_row[row], fields))
    return examples


def _example_scores(result: Score) -> dict[int, float]:
    """By row. A formula may not be defined on one example's counts, such as 0 of 0."""
    formula, scores = result.formula or (lambda item: item[0]), dict(enumerate(result.by_example))
    items = () if scores else _dense_rows(bootstrap.item_matrix(result))
    with np.errstate(all="ignore"):
        for row, item in enumerate(items):
            with suppress(ArithmeticError, ValueError):
                scores[row] = float(formula(item))
    return {row: value for row, value in scores.items() if np.isfinite(value)}


def _dense_rows(matrix: Any) -> Iterator[np.ndarray]:
    for start in range(0, matrix.shape[0], _ROWS_AT_ONCE):
        rows = matrix[start : start + _ROWS_AT_ONCE]
        yield from rows.toarray() if sparse.issparse(rows) else rows
