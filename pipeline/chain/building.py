"""Specs -> live components, and those to and from their folders.

A nested component has a subfolder, named after the parameter that holds it.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import download
from pipeline.chain.derivations import Derived, derive
from pipeline.config.signatures import option_groups, parameters
from pipeline.config.specs import Part, Ref
from pipeline.contracts import Component, SavedModel
from pipeline.errors import UserError
from pipeline.runs.folder import Run
from pipeline.runs.targets import encoder_folder

Lookup = Callable[[str], Any]
"""Step id -> its component."""


class ChildChain:
    """A `config_path` child, as a parameter that refers to its step sees it."""

    run: Run | None

    def model(self) -> Any:
        """The last of its components that learned anything."""
        raise NotImplementedError


@dataclass(frozen=True)
class Built:
    """A component, those nested in its config, and the models that were derived for it."""

    component: Any
    nested: dict[str, "Built"]
    derived: dict[str, Derived] = field(default_factory=dict)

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

    def components(self) -> Iterator[Any]:
        """The component, and all those nested in it."""
        yield self.component
        for inner in self.nested.values():
            yield from inner.components()

    def provenance(self, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """What each component tells about its origin, by dotted key."""
        if isinstance(self.component, Component) and (facts := self.component.provenance()):
            yield key, facts
        for name, model in self.derived.items():
            yield f"{key}.{name}", model.facts
        for name, inner in self.nested.items():
            yield from inner.provenance(f"{key}.{name}")


def build(part: Part) -> Any:
    """A reader, a metric or a derivation: a component that has no saved state."""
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
            return _referenced(lookup(value.step))
        if isinstance(value, Path) and download.is_reference(value.as_posix()):
            return _catalogue_file(value, may_fetch=saved is None)
        if type(value) is list:
            return [argument(item, f"{name}.{index}") for index, item in enumerate(value)]
        if type(value) is dict:
            numbers = {key: number for number, key in enumerate(sorted(value, key=str))}
            return {key: argument(item, f"{name}.{numbers[key]}") for key, item in value.items()}
        return value

    arguments: dict[str, Any] = {}
    derived = {}
    for key, parameter in parameters(part.factory).items():
        value = part.settings[key]
        if parameter.is_pretrained and value and saved:
            value = SavedModel(saved)
        elif parameter.is_pretrained and isinstance(value, Part):
            derived[key] = derive(value, build)
            value = str(derived[key].folder)
        elif parameter.is_pretrained and isinstance(value, Ref) and lookup:
            value = encoder_folder(_run_folder(lookup(value.step), value))
        elif parameter.is_pretrained and isinstance(value, str):
            value = encoder_folder(value)
        arguments[parameter.name] = argument(value, key)
    for name, group in option_groups(part.factory).items():
        arguments[name] = group(**{key: arguments.pop(key) for key in parameters(group)})
    if inspect.isclass(part.factory):
        return Built(part.factory(**arguments), nested, derived)
    return Built(partial(part.factory, **arguments), nested, derived)


def is_network(component: object) -> bool:
    """Whether it is a `Network`. It can't be unless torch is imported, so this does not."""
    neural = sys.modules.get("pipeline.contracts.neural")
    return neural is not None and isinstance(component, neural.Network)


def _referenced(found: Any) -> Any:
    """A step is saved once, so what refers to it must leave it as it is."""
    is_child = isinstance(found, ChildChain)
    component = found.model() if is_child else found
    # The chain's own Model is referred to only by later steps, which train nothing.
    if is_network(component) and (is_child or component.kind != "model"):
        component.freeze()
    return component


def _run_folder(child: Any, ref: Ref) -> str:
    if not (isinstance(child, ChildChain) and child.run):
        raise UserError(f"'{ref.step}' is no run to take a model from. Name a `config_path` step.")
    return str(child.run.folder.resolve())


def _catalogue_file(reference: Path, may_fetch: bool) -> Path:
    """Opening a run never downloads: what the component learned from the file is saved."""
    part = download.find(reference.as_posix())
    try:
        return download.fetch(part) if may_fetch or download.is_cached(part) else reference
    except download.DownloadError as error:
        raise UserError(str(error)) from error
