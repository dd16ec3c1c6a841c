"""Checking a map of settings against a signature, by JSON Schema. Nothing is constructed."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jsonschema
import pydantic

import download
import registry
from pipeline.config.sections import Names
from pipeline.config.signatures import (
    REQUIRED,
    Parameter,
    alternatives,
    is_component,
    item_type,
    kind_of,
    mentions,
    parameters,
)
from pipeline.config.specs import Part, Ref
from pipeline.config.tree import (
    LeftOverKey,
    Place,
    Problems,
    Tree,
    WrittenNumber,
    plain,
    resolve_path,
)
from pipeline.config.variables import UNDEFINED
from pipeline.contracts import Component, Pretrained
from pipeline.errors import choices, nearest
from registry import Factory

T = TypeVar("T")
_TYPE_WORDS = {
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "boolean": "true or false",
    "array": "a list",
    "object": "a map",
}


class SettingsChecker:
    """Checks what it can and notes the rest in `problems`.

    A bad value gives way to its default, so that the checks after it still run.

    Attributes:
        complete: Whether every key and component could be read. If not, the wiring is unknown.
    """

    def __init__(self, problems: Problems) -> None:
        self.problems, self.complete = problems, True

    def section(self, section: type[T], given: Tree, place: Place, open_: bool = False) -> T | None:
        """The engine's own keys in `given`, their strings keeping their origins.

        With `open_`, other keys are left for a component. None if a required key is bad.
        """
        factory: Factory = section
        known = parameters(factory)
        if not open_:
            self.refuse_unknown(given, known, place)
        values = {}
        for key, parameter in known.items():
            value = given.get(key)
            if parameter.annotation == Names and isinstance(value, str | WrittenNumber):
                value = [value]
            value = _with_texts(parameter.annotation, value)
            if self._is_usable(parameter, value, _at(place, given, key)):
                is_number = isinstance(value, int | float)
                values[parameter.name] = (
                    parameter.adapter.validate_python(plain(value)) if is_number else value
                )
            elif parameter.default is REQUIRED:
                values[parameter.name] = REQUIRED
        return None if any(value is REQUIRED for value in values.values()) else section(**values)

    def component(
        self,
        given: Tree,
        place: Place,
        kinds: Sequence[str],
        engine_keys: Iterable[str] = (),
        name_key: str = "class_name",
    ) -> Part | None:
        """The component that `given` names, with its settings. None if there is no such one."""
        factory = self._factory(given.get(name_key), _at(place, given, name_key), kinds)
        if factory is None:
            self.complete = False
            return None
        known, before = parameters(factory), len(self.problems)
        self.refuse_unknown(given, [*known, *engine_keys, name_key], place)
        settings = {
            key: self._setting(parameter, given.get(key), _at(place, given, key))
            for key, parameter in known.items()
        }
        all_valid = len(self.problems) == before and REQUIRED not in settings.values()
        if all_valid and is_component(factory):
            for conflict in factory.conflicts(settings):
                self.problems.add(place, conflict)
        return Part(str(given[name_key]), factory, settings)

    def refuse_unknown(self, given: Tree, known: Iterable[str], place: Place) -> None:
        """Note every key of `given` that is not `known`."""
        known = list(known)
        for key in given:
            if key in known or isinstance(key, LeftOverKey):
                continue
            self.problems.add(place / key, f"unknown key. {choices(key, known)}")
            if (meant := nearest(key, known)) and meant not in given:
                self.problems.excuse(place / meant)
                self.complete = False

    def _factory(self, name: Any, place: Place, kinds: Sequence[str]) -> Factory | None:
        if name is None:
            self.problems.add(place, f"missing. Name a {kinds[0]}; `components` lists them.")
        elif name in registry.names():
            factory = registry.get(name)
            if kind_of(factory) in kinds:
                return factory
            self.problems.add(place, f"'{name}' is a {kind_of(factory)}. Name a {'/'.join(kinds)}.")
        elif name is not UNDEFINED:
            meant = nearest(name, registry.names())
            remedy = f"Did you mean '{meant}'?" if meant else "`components` lists them."
            self.problems.add(
                place,
                f"no component '{name}'. {remedy} One of your own needs its file in `imports`.",
            )
        return None

    def _setting(self, parameter: Parameter, value: Any, place: Place) -> Any:
        if value is not None and mentions(parameter.annotation, is_component):
            return self._nested(parameter.annotation, value, place)
        if parameter.is_pretrained and isinstance(value, dict):
            if "ref" in value:
                return self._ref(value, place)
            return self.component(value, place, ["derivation"])
        value = _with_texts(parameter.annotation, value)
        if not self._is_usable(parameter, value, place):
            return parameter.default
        try:
            return parameter.adapter.validate_python(_with_paths(parameter.annotation, value))
        except download.DownloadError as error:
            self.problems.add(place, str(error))
            return parameter.default
        except pydantic.ValidationError as error:  # a rule that JSON Schema can't express
            self.problems.add(place, f"{error.errors()[0]['msg']}.")
            return parameter.default

    def _nested(self, annotation: Any, value: Any, place: Place) -> Any:
        if inner := item_type(annotation, value):
            if isinstance(value, list):
                return [self._nested(inner, item, place / i) for i, item in enumerate(value)]
            return {str(k): self._nested(inner, item, place / k) for k, item in value.items()}
        classes: list[type[Component]] = [a for a in alternatives(annotation) if is_component(a)]
        if not (classes and isinstance(value, dict)):
            self.problems.add(place, "give {class_name: ...} or {ref: STEP} for each component.")
            return None
        if "ref" in value:
            return self._ref(value, place, tuple(classes))
        part = self.component(value, place, [option.kind for option in classes])
        if part and is_component(part.factory) and not issubclass(part.factory, tuple(classes)):
            wanted = " or ".join(option.__name__ for option in classes)
            self.problems.add(place, f"'{part.name}' does not fit here. Name a {wanted}.")
        return part

    def _ref(self, value: Tree, place: Place, classes: tuple[type, ...] = ()) -> Ref:
        self.refuse_unknown(value, ["ref"], place)
        return Ref(str(value["ref"]), classes)

    def _is_usable(self, parameter: Parameter, value: Any, place: Place) -> bool:
        if value is None and parameter.default is REQUIRED:
            self.problems.add(place, f"missing, and it has no default. {parameter.description}")
        if value is None or value is UNDEFINED:
            return False
        mistakes = parameter.mistakes(plain(value))
        errors = [error for error in mistakes if error.instance is not UNDEFINED]
        for error in errors:
            self.problems.add(place, _explain(error))
        return not errors


def _at(place: Place, given: Tree, key: str) -> Place:
    return place / next((written for written in given if written == key), key)


def _with_texts(annotation: Any, value: Any) -> Any:
    """`value` with each number as it was written, wherever only text is expected."""
    if inner := item_type(annotation, value):
        if isinstance(value, list):
            return [_with_texts(inner, item) for item in value]
        return {key: _with_texts(inner, item) for key, item in value.items()}
    if not isinstance(value, WrittenNumber):
        return value
    options = alternatives(annotation)
    takes_text = any(kind in options for kind in (str, Path, Pretrained))
    takes_it = float in options or (int in options and isinstance(value, int))
    return value.written if takes_text and not takes_it else value


def _with_paths(annotation: Any, value: Any) -> Any:
    """`value` without origins, its paths made absolute. A `dataset:part` is checked, and stays."""
    if inner := item_type(annotation, value):
        if isinstance(value, list):
            return [_with_paths(inner, item) for item in value]
        return {str(key): _with_paths(inner, item) for key, item in value.items()}
    if isinstance(value, str):
        options = alternatives(annotation)
        if Path in options and download.is_reference(value):
            download.find(value)
            return str(value)
        if Path in options or (Pretrained in options and not _is_hub_name(value)):
            return str(resolve_path(value))
    return plain(value)


def _is_hub_name(text: str) -> bool:
    return not (text.startswith((".", "~")) or text.count("/") > 1 or resolve_path(text).exists())


def _explain(error: jsonschema.ValidationError) -> str:
    if error.context:  # a union: the member of the right type has the telling error
        real = [inner for inner in error.context if inner.validator_value != "null"]
        error = next((inner for inner in real if inner.validator != "type"), real[0])
    value, rule = json.dumps(error.instance, ensure_ascii=False, default=str), error.validator_value
    if isinstance(error.schema, dict) and "enum" in error.schema:
        return f"{value} is not allowed. {choices(error.instance, map(str, error.schema['enum']))}"
    if error.validator == "type":
        return f"expected {_TYPE_WORDS.get(str(rule), rule)}, got {value[:80]}."
    return f"{error.message}."
