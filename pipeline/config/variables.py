"""`{VARIABLE}` in a config's strings. `{{NAME}}` is the literal text `{NAME}`."""

import re
from typing import Any

from pipeline.config.tree import MAX_VALUES, Place, Problems, Text, Tree, step_id
from pipeline.errors import UserError, choices

_NAME = r"[A-Za-z_]\w*"
_MENTION = re.compile(rf"\{{(\{{{_NAME}\}})\}}|\{{({_NAME})\}}")

UNDEFINED: Any = object()
"""Stands for a value whose variable is missing, so that it is reported only once."""


class Variables:
    """The `variables` of one config."""

    def __init__(self, definitions: Tree, problems: Problems) -> None:
        self.used: set[str] = set()
        self._definitions = definitions
        self._problems = problems
        self._open: list[str] = []
        self._budget = 10 * MAX_VALUES

    def substitute(self, value: Any, place: Place) -> Any:
        """`value` with every mention replaced. A lone mention keeps its variable's type."""
        self._budget -= 1 + (len(value) if isinstance(value, str) else 0)
        if self._budget < 0:
            raise UserError(f"{place}: the variables expand too far. Make the config smaller.")
        if isinstance(value, dict):
            if list(value.values()) == [None] and (name := next(iter(value))) in self._definitions:
                return self._value(name, place)  # how YAML reads {NAME} without quotes
            return {key: self.substitute(item, place / key) for key, item in value.items()}
        if isinstance(value, list):
            items = [
                self.substitute(item, place / (step_id(item) or index))
                for index, item in enumerate(value)
            ]
            return UNDEFINED if UNDEFINED in items else items
        return self._text(value, place) if isinstance(value, Text) else value

    def _text(self, text: Text, place: Place) -> Any:
        mentions = list(_MENTION.finditer(text))
        values = [mention[1] or self._value(mention[2], place) for mention in mentions]
        if any(value is UNDEFINED for value in values):
            return UNDEFINED
        leads = bool(mentions and mentions[0].start() == 0 and mentions[0][2])
        if leads and mentions[0].end() == len(text):
            return values[0]
        values = [getattr(value, "written", value) for value in values]
        # "{DATA}/train.json" is relative to wherever DATA was given.
        origin = values[0].origin if leads and isinstance(values[0], Text) else text.origin
        remaining = iter(values)
        return Text(_MENTION.sub(lambda _: str(next(remaining)), text), origin)

    def _value(self, name: str, place: Place) -> Any:
        if name not in self._definitions:
            remedy = choices(name, self._definitions) if self._definitions else "Add `variables`."
            self._problems.add(place, f"the variable {{{name}}} is not defined. {remedy}")
            return UNDEFINED
        if name in self._open:
            cycle = " -> ".join([*self._open, name])
            raise UserError(f"{place}: the variables define each other: {cycle}. Remove one link.")
        self.used.add(name)
        self._open.append(name)
        value = self.substitute(self._definitions[name], place)
        self._open.pop()
        return value


def escaped(value: Any) -> Any:
    """`value` written so that substitution gives it back unchanged."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return re.sub(rf"\{{{_NAME}\}}", r"{\g<0>}", value) if isinstance(value, str) else value
