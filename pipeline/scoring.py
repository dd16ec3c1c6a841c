"""Metrics over a set's columns."""

import logging
from pathlib import Path

from pipeline.building import build
from pipeline.chainer import Chain, Flow
from pipeline.config import wiring
from pipeline.config.specs import Config
from pipeline.contracts import Score
from pipeline.datasets import DataSet

log = logging.getLogger(__name__)

Scores = dict[str, dict[str, float]]
"""{set: {"examples": N, metric: value}}"""


def score(config: Config, data: DataSet, flow: Flow) -> dict[str, float]:
    """The number of examples in a set, and every metric that applies to it."""
    scores: dict[str, float] = {"examples": len(data.records)}
    for metric in wiring.metrics_for(config, data.spec):
        by_position, by_name = wiring.metric_inputs(metric, data.spec)
        optional = dict(zip(by_name, flow.columns(by_name), strict=True))
        result = build(metric.part)(*flow.columns(by_position), **optional)
        result = result if isinstance(result, Score) else Score(result)
        scores[metric.label] = float(result.value)
        scores |= {f"{metric.label}_{part}": float(value) for part, value in result.parts.items()}
    return scores


def score_sets(chain: Chain, sets: list[DataSet], predictions: Path | None = None) -> Scores:
    """The scores of each set, and one file of its outputs in the folder `predictions`."""
    scores = {}
    for data in sets:
        flow = Flow(chain, data.columns())
        scores[data.spec.name] = score(chain.config, data, flow)
        if predictions:
            names = [
                n for n in chain.config.outputs if wiring.can_give(chain.config, data.spec, [n])
            ]
            outputs = dict(zip(names, flow.columns(names), strict=True))
            if chain.hardware.is_main:
                # The suffix keeps the file from replacing a source of the same name.
                stem = predictions / f"{data.spec.name}.predictions"
                log.info("Wrote %s", data.reader.write_predictions(stem, data.records, outputs))
    return scores
