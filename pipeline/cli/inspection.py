"""`check` and `components`."""

import inspect
import json
import typing
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

import registry
from pipeline.auditing import audit
from pipeline.cli.options import overrides
from pipeline.config import wiring
from pipeline.config.loading import load_config
from pipeline.config.signatures import REQUIRED, alternatives, kind_of, parameters, ports
from pipeline.config.specs import Config, SetSpec
from pipeline.datasets import load_sets
from pipeline.errors import UserError, choices
from pipeline.tables import table


def check(arguments: Namespace, results: TextIO) -> None:
    """Validate a config and show its wiring; with `--data`, audit its sets."""
    config = load_config(arguments.target, overrides(arguments))
    print(f"{config.name}: the config is valid.", *_wiring(config), sep="\n\n", file=results)
    if arguments.data:
        print("", *audit(config, load_sets(config)), sep="\n", file=results)


def components(arguments: Namespace, results: TextIO) -> None:
    """List the components, or describe one."""
    if arguments.name is None:
        factories = {name: registry.get(name) for name in registry.names()}
        rows = [[name, kind_of(f), _prose(f).partition("\n")[0]] for name, f in factories.items()]
        print(table(sorted(rows, key=lambda row: row[1])), file=results)
    elif arguments.name in registry.names():
        print("\n\n".join(_reference(arguments.name)), file=results)
    else:
        raise UserError(
            f"No component '{arguments.name}'. {choices(arguments.name, registry.names())}"
        )


def _wiring(config: Config) -> Iterator[str]:
    if config.sets():
        rows = [[s.label, s.reader.name, _source(s), _use(config, s)] for s in config.sets()]
        yield table([["set", "reader", "source", "use"], *rows])
    rows = [["step", "component", "columns"], ["", "", f"in: {_names(config.inputs)}"]]
    for step in config.steps:
        component = f"{step.part.name} ({step.kind})" if step.part else str(step.keys.config_path)
        labels = step.keys.in_y or step.keys.fit_on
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


def _reference(name: str) -> Iterator[str]:
    factory = registry.get(name)
    yield f"{name} ({kind_of(factory)})"
    yield _prose(factory)
    if columns := getattr(factory, "columns", ()):
        yield f"columns: {_names(columns)}"
    elif signature := ports(factory):
        lines = [f"in: {_names([port.name for port in signature.inputs])}"]
        for key, method, skipped in (
            ("in_y", "instances", len(signature.inputs)),
            ("fit_on", "fit", 0),
        ):
            if learning := ports(factory, method):
                lines.append(f"{key}: {_names([port.name for port in learning.inputs[skipped:]])}")
        if signature.output_names:
            lines.append(f"out: {_names(signature.output_names)}")
        yield "\n".join(lines)
    for key, parameter in parameters(factory).items():
        default = (
            "required"
            if parameter.default is REQUIRED
            else json.dumps(parameter.default, default=str)
        )
        yield f"{key}: {_type_name(parameter.annotation)} ({default})\n    {parameter.description}"


def _type_name(annotation: Any) -> str:
    def name(option: Any) -> str:
        if typing.get_origin(option) is typing.Literal:
            return " | ".join(map(str, typing.get_args(option)))
        return "null" if option is type(None) else getattr(option, "__name__", str(option))

    return " | ".join(map(name, alternatives(annotation)))


def _prose(factory: registry.Factory) -> str:
    return (inspect.getdoc(factory) or "").partition("Args:")[0].strip()


def _names(names: Sequence[str]) -> str:
    return ", ".join(names)
