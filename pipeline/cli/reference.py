"""`components`: what each one is, from its own signature and docstring."""

import inspect
import json
import typing
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TextIO

import registry
from pipeline.config.json_schema import config_schema
from pipeline.config.signatures import REQUIRED, alternatives, kind_of, parameters, ports
from pipeline.errors import UserError, choices
from pipeline.evaluation.formatting import table


def components(arguments: Namespace, results: TextIO) -> None:
    """List the components, or describe one."""
    if arguments.schema:
        print(json.dumps(config_schema(registry.names()), separators=(",", ":")), file=results)
    elif arguments.markdown:
        print(reference_page(registry.names()), file=results)
    elif arguments.name is None:
        factories = {name: registry.get(name) for name in registry.names()}
        rows = [[name, kind_of(f), _prose(f).partition("\n")[0]] for name, f in factories.items()]
        print(table(sorted(rows, key=lambda row: row[1])), file=results)
    elif arguments.name in registry.names():
        print("\n\n".join(_reference(arguments.name)), file=results)
    else:
        raise UserError(
            f"No component '{arguments.name}'. {choices(arguments.name, registry.names())}"
        )


def reference_page(names: Iterable[str]) -> str:
    """Markdown, with the components of each folder together."""
    lines = [
        "# Component reference",
        "`python -m pipeline components --markdown` writes this page.",
    ]
    by_folder = sorted(names, key=_folder)
    for folder, in_folder in groupby(by_folder, _folder):
        lines.append(f"## {folder}")
        for name in in_folder:
            _, prose, *rest = _reference(name)
            lines += [f"### {name}", f"*{kind_of(registry.get(name))}.* {prose}"]
            if rest:
                lines.append("\n".join(["```text", *rest, "```"]))
    return "\n\n".join(lines)


def _folder(name: str) -> str:
    return registry.get(name).__module__.removeprefix("components.").partition(".")[0]


def _reference(name: str) -> Iterator[str]:
    factory = registry.get(name)
    yield f"{name} ({kind_of(factory)})"
    yield _prose(factory)
    if columns := getattr(factory, "columns", ()):
        yield f"columns: {', '.join(columns)}"
    elif (signature := ports(factory)) and signature.inputs:
        lines = [f"in: {', '.join([port.name for port in signature.inputs])}"]
        for key, method, skipped in (
            ("in_y", "instances", len(signature.inputs)),
            ("fit_on", "fit", 0),
        ):
            if hasattr(factory, method) and (learning := ports(factory, method)):
                lines.append(
                    f"{key}: {', '.join([port.name for port in learning.inputs[skipped:]])}"
                )
        if signature.outputs.names:
            lines.append(f"out: {', '.join(signature.outputs.names)}")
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
