"""Metrics over a set's columns."""

import hashlib
import logging
import random
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline import bootstrap
from pipeline.building import build
from pipeline.chainer import Chain, Flow
from pipeline.config import wiring
from pipeline.config.specs import Config, MetricSpec
from pipeline.contracts import Columns, Marked, Score
from pipeline.datasets import DataSet
from pipeline.errors import UserError
from pipeline.runs.results import Example, SetResult

log = logging.getLogger(__name__)

WORST_EXAMPLES = 20

Scores = dict[str, dict[str, float]]
"""{set: {"examples": N, metric: value}}"""
Measured = list[tuple[MetricSpec, Score]]


def score(config: Config, data: DataSet, flow: Flow) -> SetResult:
    """The number of examples in a set, and every metric that applies to it."""
    return _summary(config, data, flow, _measure(config, data, flow))


def score_sets(chain: Chain, sets: list[DataSet], predictions: Path | None = None) -> Scores:
    """The scores of each set, and one file of its outputs in the folder `predictions`."""
    scores = {}
    for data in sets:
        flow = Flow(chain, data.columns())
        scores[data.spec.name] = score(chain.config, data, flow).scores
        if predictions:
            outputs = _outputs(chain.config, data, flow)
            if chain.hardware.is_main:
                # The suffix keeps the file from replacing a source of the same name.
                stem = predictions / f"{data.spec.name}.predictions"
                log.info("Wrote %s", data.reader.write_predictions(stem, data.records, outputs))
    return scores


def examine(chain: Chain, data: DataSet) -> SetResult:
    """A set's scores, with all that a report will show of it."""
    flow = Flow(chain, data.columns())
    measured = _measure(chain.config, data, flow)
    groups = [record.group for record in data.records]
    resamples = {}
    for metric, result in measured:
        try:
            resamples[metric.label] = bootstrap.resampled(result, groups)
        except UserError as error:
            raise UserError(f"{metric.place}: {error}") from error
    return replace(
        _summary(chain.config, data, flow, measured),
        resamples={label: values for label, values in resamples.items() if values},
        worst=_worst(chain.config, data, flow, *measured[0]) if measured else [],
    )


def _summary(config: Config, data: DataSet, flow: Flow, measured: Measured) -> SetResult:
    groups = [record.group for record in data.records]
    examples = ascii([data.sha256, [record.id for record in data.records], groups])
    examples += "".join(sorted({ascii(s.basis) for _, s in measured if s.basis is not None}))
    times = _times(config, data, flow)
    return SetResult(
        scores=_numbers(data, measured) | times,
        higher_is_better={
            name: metric.higher_is_better
            for metric, result in measured
            for name in _named(metric, result)
        }
        | dict.fromkeys(times, False),
        identity=hashlib.sha256(examples.encode()).hexdigest(),
        groups=len(set(groups)),
    )


def _measure(config: Config, data: DataSet, flow: Flow) -> Measured:
    measured = []
    for metric in wiring.metrics_for(config, data.spec):
        by_name = wiring.optional_columns(metric.part, "__call__", metric.keys.inputs, data.spec)
        optional = dict(zip(by_name, flow.columns(by_name), strict=True))
        result = build(metric.part)(*flow.columns(metric.keys.inputs), **optional)
        if result is None:
            log.info("%s is not defined on %s; left out.", metric.label, data.spec.label)
        else:
            measured.append((metric, result if isinstance(result, Score) else Score(result)))
    return measured


def _numbers(data: DataSet, measured: Measured) -> dict[str, float]:
    numbers: dict[str, float] = {"examples": len(data.records)}
    for metric, result in measured:
        numbers |= _named(metric, result)
    return numbers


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
    own = _own_scores(result)
    merits = {row: value if metric.higher_is_better else -value for row, value in own.items()}
    best = max(merits.values(), default=0)
    all_fail = metric.higher_is_better and best <= 0
    rows = [row for row, merit in merits.items() if merit < best or all_fail]
    random.Random(0).shuffle(rows)  # many tie, and those that open a file share one topic
    rows = sorted(rows, key=merits.__getitem__)[:WORST_EXAMPLES]
    outputs, examples = _outputs(config, data, flow.of_rows(rows)), []
    for place, row in enumerate(rows):
        record = data.records[row]
        shown = data.reader.show(record, {name: column[place] for name, column in outputs.items()})
        fields = {k: v if isinstance(v, Marked) else Marked(str(v)) for k, v in shown.items()}
        examples.append(Example(record.id, own[row], fields))
    return examples


def _own_scores(result: Score) -> dict[int, float]:
    """By row. A formula may not be defined on one example's counts, such as 0 of 0."""
    formula, scores = result.formula or float, {}
    for row, item in enumerate(np.asarray(result.items, dtype=float)):
        with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
            scores[row] = float(formula(item))
    return {row: value for row, value in scores.items() if np.isfinite(value)}
