"""Dialogue trackers on their configs' test sets: the ceiling of their decoding, and their speed."""

import argparse
import time
from dataclasses import replace
from typing import Any

from benchmarks.ceiling import ceiling_states
from components.dialogue.metrics import JointGoalAccuracy
from components.dialogue.sgd_reader import SgdReader
from pipeline.chain.building import construct
from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.config.overrides import Overrides
from pipeline.config.specs import Config
from pipeline.data.sets import load_sets
from pipeline.runs.targets import load_config, open_target


def main() -> None:
    """Print one line for each target and measure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["ceiling", "speed"])
    parser.add_argument("targets", nargs="+", help="configs; for speed, trained runs")
    parser.add_argument("--test", required=True, help="a folder of dialogues")
    parser.add_argument("--dialogues", type=int, default=300, help="the size of the seeded sample")
    options = parser.parse_args()
    changes = Overrides(
        {"data.test.dev.source": options.test, "data.test.dev.limit": options.dialogues}
    )
    for target in options.targets:
        if options.measure == "ceiling":
            ceiling(load_config(target, changes))
        else:
            config, run = open_target(target, changes)
            speed(config, TrainedPipeline(config, run))


def ceiling(config: Config) -> None:
    """Joint goal accuracy if every head gave its training target. It needs no training."""
    assert config.model_step and config.model_step.part
    tracker = construct(config.model_step.part).component
    schemas, dialogues, golds = _columns(config)
    for system_actions in (True, False):
        rows = zip(schemas, dialogues, golds, strict=True)
        states = [
            ceiling_states(tracker, schema, dialogue, gold, system_actions)
            for schema, dialogue, gold in rows
        ]
        score = JointGoalAccuracy()(schemas, golds, states)
        assert score
        print(f"{config.name}, system_actions={system_actions}: {score.value:.2f}")


def speed(config: Config, model: TrainedPipeline) -> None:
    """User turns a second, from parsed dialogues to states."""
    schemas, dialogues, golds = _columns(config)
    model(schemas[:1], dialogues[:1])
    began = time.perf_counter()
    model(schemas, dialogues)
    turns = sum(map(len, golds))
    print(f"{config.name}: {turns / (time.perf_counter() - began):.2f} turns a second, on {turns}")


def _columns(config: Config) -> list[list[Any]]:
    dev = [spec for spec in config.declared_sets if spec.full_name == "test.dev"]
    [data] = load_sets(replace(config, declared_sets=dev), "test")
    return [data.columns()[name] for name in SgdReader.columns]


if __name__ == "__main__":
    main()
