"""`check`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TextIO

from pipeline.cli.options import overrides
from pipeline.config import wiring
from pipeline.config.specs import Config, SetSpec
from pipeline.data.audit import audit
from pipeline.data.sets import load_sets
from pipeline.evaluation.formatting import table
from pipeline.runs.targets import load_config


def check(arguments: Namespace, results: TextIO) -> None:
    """Validate a config and show its wiring; with `--data`, audit its sets."""
    config = load_config(arguments.target, overrides(arguments))
    print(f"{config.name}: the config is valid.", *_wiring(config), sep="\n\n", file=results)
    if arguments.data:
        print("", *audit(config, load_sets(config)), sep="\n", file=results)


def _wiring(config: Config) -> Iterator[str]:
    if config.sets():
        rows = [[s.full_name, s.reader.name, _source(s), _use(config, s)] for s in config.sets()]
        yield table([["set", "reader", "source", "use"], *rows])
    rows = [["step", "component", "columns"], ["", "", f"in: {_names(config.inputs)}"]]
    for step in config.steps:
        component = f"{step.part.name} ({step.kind})" if step.part else str(step.keys.config_path)
        labels = step.keys.in_y if step.kind == "model" else step.keys.fit_on
        flow = f"{_names(step.keys.in_)} -> {_names(step.keys.out)}"
        flow = flow if step.keys.in_ else "used by `ref`"
        rows.append(
            [step.id, component, flow + (f"; learns from {_names(labels)}" if labels else "")]
        )
    yield table([*rows, ["", "", f"out: {_names(config.outputs)}"]])


def _source(spec: SetSpec) -> str:
    return f"held out of train.{spec.base_name}" if spec.held_out else spec.keys.source


def _use(config: Config, spec: SetSpec) -> str:
    steps = [step.id for step in config.steps if spec in wiring.learning_sets(config, step)]
    metrics = [m.label for m in wiring.metrics_for(config, spec) if spec.split != "train"]
    uses = {"trains": steps, "scored by": metrics}
    return "; ".join(f"{verb} {_names(names)}" for verb, names in uses.items() if names)


def _names(names: Sequence[str]) -> str:
    return ", ".join(names)
