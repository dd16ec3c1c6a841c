"""Specs -> live components, and those to and from their folders.

A nested component has a subfolder, named after the parameter that holds it.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.config.signatures import parameters
from pipeline.config.specs import Part, Ref
from pipeline.contracts import Component

Lookup = Callable[[str], Any]
"""Step id -> its component."""


@dataclass(frozen=True)
class Built:
    """A component, and those nested in its config."""

    component: Any
    nested: dict[str, "Built"]

    def save(self, folder: Path) -> None:
        """Save each component to its own folder."""
        folder.mkdir(parents=True, exist_ok=True)
        if isinstance(self.component, Component):
            self.component.save(folder)
        for name, inner in self.nested.items():
            inner.save(folder / name)

    def load(self, folder: Path) -> None:
        """Load what `save` wrote. It comes after all constructors, which size nested layers."""
        for name, inner in self.nested.items():
            inner.load(folder / name)
        if isinstance(self.component, Component):
            self.component.load(folder)

    def provenance(self, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """What each component tells about its origin, by dotted key."""
        if isinstance(self.component, Component) and (facts := self.component.provenance()):
            yield key, facts
        for name, inner in self.nested.items():
            yield from inner.provenance(f"{key}.{name}")


def build(part: Part) -> Any:
    """A reader or a metric: a component that has no saved state."""
    return construct(part).component


def construct(part: Part, lookup: Lookup | None = None, saved: Path | None = None) -> Built:
    """Call the constructors. With `saved`, pretrained models come from that folder."""
    nested: dict[str, Built] = {}

    def argument(value: Any, name: str) -> Any:
        if isinstance(value, Part):
            nested[name] = construct(value, lookup, saved / name if saved else None)
            nested[name].component.saved_apart = True
            return nested[name].component
        if isinstance(value, Ref) and lookup:
            return lookup(value.step)
        if type(value) is list:
            return [argument(item, f"{name}.{index}") for index, item in enumerate(value)]
        if type(value) is dict:
            return {k: argument(v, f"{name}.{i}") for i, (k, v) in enumerate(value.items())}
        return value

    arguments = {}
    for key, parameter in parameters(part.factory).items():
        value = argument(part.settings[key], key)
        is_copied = saved and value and parameter.is_pretrained
        arguments[parameter.name] = str(saved) if is_copied else value
    if inspect.isclass(part.factory):
        return Built(part.factory(**arguments), nested)
    return Built(partial(part.factory, **arguments), nested)
