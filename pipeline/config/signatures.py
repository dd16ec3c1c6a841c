"""What a component's signatures say: its parameters with their JSON Schemas, and its columns."""

import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import jsonschema
from pydantic import ConfigDict, TypeAdapter

from pipeline.contracts import Component, NotInConfig, OptionGroup, Pretrained
from registry import Factory

REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    """One config key of a component, or one column that it takes."""

    name: str
    annotation: Any
    default: Any
    description: str = ""

    @property
    def is_pretrained(self) -> bool:
        """Whether it names a pretrained model, of which a run keeps a copy."""
        return Pretrained in alternatives(self.annotation)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        """Turns a valid config value into the annotated type."""
        try:
            return TypeAdapter(self.annotation)
        except TypeError:
            return TypeAdapter(self.annotation, config=ConfigDict(arbitrary_types_allowed=True))

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its value."""
        return self.adapter.json_schema()

    def mistakes(self, value: Any) -> list[jsonschema.ValidationError]:
        """Where `value` breaks its schema."""
        key = repr(value)
        if key not in self._valid_values:
            if errors := list(jsonschema.Draft202012Validator(self.schema).iter_errors(value)):
                return errors
            self._valid_values.add(key)
        return []

    @cached_property
    def _valid_values(self) -> set[str]:
        """The trials of a sweep share nearly all their settings."""
        return set()


@dataclass(frozen=True)
class Outputs:
    """The columns that a method gives: their names if they have any, and types if it says."""

    names: tuple[str, ...]
    types: tuple[Any, ...] | None

    def positions(self, names: Sequence[str]) -> list[int] | None:
        """Which outputs `names` stand for: some of its own names, or all outputs in order.

        A name of its own never stands for another output.
        """
        if self.names and set(names) <= set(self.names):
            return [self.names.index(name) for name in names]
        fits = self.types is None or len(self.types) == len(names)
        is_mixed_up = any(
            n in self.names and self.names.index(n) != at for at, n in enumerate(names)
        )
        return list(range(len(names))) if fits and not is_mixed_up else None


@dataclass(frozen=True)
class Ports:
    """The columns that a method takes and gives. `rest` is its `*columns` argument."""

    inputs: tuple[Parameter, ...]
    rest: Parameter | None
    outputs: Outputs

    def accepts(self, count: int) -> bool:
        """Whether it can be called with `count` columns."""
        required = sum(port.default is REQUIRED for port in self.inputs)
        return count >= required and (self.rest is not None or count <= len(self.inputs))


def kind_of(factory: Factory) -> str:
    """`reader`, `model` and so on. What derives from no kind is a `transform`."""
    return factory.kind if is_component(factory) else "transform"


def is_component(value: Any) -> typing.TypeGuard[type[Component]]:
    """Whether `value` is a class derived from Component."""
    return isinstance(value, type) and issubclass(value, Component)


def offers(factory: Factory, hook: type) -> bool:
    """Whether the component has the methods of a Protocol from `contracts.hooks`."""
    return isinstance(factory, type) and issubclass(factory, hook)


@cache
def parameters(factory: Factory) -> dict[str, Parameter]:
    """The config keys: a class's constructor arguments, or a function's keyword-only ones.

    An OptionGroup among them stands for its own fields.
    """
    groups = option_groups(factory)
    found: dict[str, Parameter] = {}
    for key, argument in _arguments(factory).items():
        if key in groups:
            found |= parameters(groups[key])
        elif NotInConfig not in getattr(argument.annotation, "__metadata__", ()):
            found[key] = argument
    return found


@cache
def option_groups(factory: Factory) -> dict[str, Factory]:
    """The OptionGroups that a component takes, by the name of the argument."""
    annotations = {key: argument.annotation for key, argument in _arguments(factory).items()}
    return {
        key: annotation
        for key, annotation in annotations.items()
        if isinstance(annotation, type) and issubclass(annotation, OptionGroup)
    }


def _arguments(factory: Factory) -> dict[str, Parameter]:
    function = inspect.getattr_static(factory, "__init__") if inspect.isclass(factory) else factory
    if not inspect.isfunction(function):
        return {}
    hints = typing.get_type_hints(function, include_extras=True)
    described: dict[str, str] = {}
    for owner in reversed(getattr(factory, "__mro__", [factory])):  # a base may describe a key
        described |= _argument_descriptions(inspect.getdoc(owner) or "")
    arguments = list(inspect.signature(function).parameters.values())
    if inspect.isclass(factory):
        arguments = [a for a in arguments[1:] if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL)]
    else:
        arguments = [a for a in arguments if a.kind is a.KEYWORD_ONLY]
    return {
        a.name.removesuffix("_"): Parameter(
            a.name, hints.get(a.name, Any), a.default, described.get(a.name, "")
        )
        for a in arguments
    }


def call_method(factory: Factory) -> str:
    """The method that turns a step's `in` into its `out`."""
    return "predict" if kind_of(factory) == "model" else "__call__"


@cache
def ports(factory: Factory, method: str | None = None) -> Ports | None:
    """The columns of one method, by default the one that computes; None if it is missing."""
    function: Callable[..., Any] | None = factory
    if inspect.isclass(factory):
        function = inspect.getattr_static(factory, method or call_method(factory), None)
    if not inspect.isfunction(function):
        return None
    hints = typing.get_type_hints(function, include_extras=True)
    arguments = list(inspect.signature(function).parameters.values())[inspect.isclass(factory) :]
    inputs = tuple(
        Parameter(a.name, hints.get(a.name, Any), a.default)
        for a in arguments
        if a.kind in (a.POSITIONAL_ONLY, a.POSITIONAL_OR_KEYWORD) and a.name != "rng"
    )
    starred = (a.name for a in arguments if a.kind is a.VAR_POSITIONAL)
    rest = next((Parameter(name, hints.get(name, Any), None) for name in starred), None)
    return Ports(inputs, rest, _outputs(hints.get("return", Any)))


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union, without their constraints; one item for any other type."""
    origin = typing.get_origin(annotation)
    if origin is typing.Annotated:
        return alternatives(typing.get_args(annotation)[0])
    if origin in (typing.Union, types.UnionType):
        return [inner for member in typing.get_args(annotation) for inner in alternatives(member)]
    return [annotation]


def item_type(annotation: Any, value: Any) -> Any:
    """The type that `annotation` gives the items of `value`, if that is a list or a map."""
    for option in alternatives(annotation):
        origin, arguments = typing.get_origin(option), typing.get_args(option)
        if origin in (list, Sequence) and isinstance(value, list) and arguments:
            return arguments[0]
        if origin in (dict, Mapping) and isinstance(value, dict) and arguments:
            return arguments[1]
    return None


def mentions(annotation: Any, matches: Callable[[Any], bool]) -> bool:
    """Whether a type that `matches` occurs anywhere in `annotation`."""
    return matches(annotation) or any(mentions(a, matches) for a in typing.get_args(annotation))


def _outputs(result: Any) -> Outputs:
    if names := getattr(result, "_fields", ()):
        hints = typing.get_type_hints(result)
        return Outputs(names, tuple(hints.get(name, Any) for name in names))
    if typing.get_origin(result) is tuple:
        members = typing.get_args(result)
        return Outputs((), None if ... in members else members)
    return Outputs((), None if result in (Any, tuple) else (result,))


def _argument_descriptions(docstring: str) -> dict[str, str]:
    section = docstring.partition("Args:\n")[2].partition("\n\n")[0]
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}
