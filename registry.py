"""Component names -> classes and functions, each imported on first use.

Every folder of `components/` lists its own names in a `COMPONENTS` map of
`name: "module:attribute"`, so a new task needs no edit here. The file formats of
`predict` are listed likewise, by suffix, in `FORMATS`.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Factory = Callable[..., Any]
F = TypeVar("F", bound=Factory)

_registered: dict[str, Factory] = {}


class RegistryError(ValueError):
    """A name that can't be registered."""


def register(name: str) -> Callable[[F], F]:
    """Decorate a class or function to make it available to configs as `name`."""
    if not isinstance(name, str):
        raise RegistryError('register needs a name: write @register("my_name").')
    if name in _built_in():
        raise RegistryError(f"'{name}' is a built-in component. Register yours under another name.")

    def add(factory: F) -> F:
        _registered[name] = factory
        return factory

    return add


@contextmanager
def protected() -> Iterator[None]:
    """After the block, names that were registered before it mean again what they meant."""
    before = dict(_registered)
    try:
        yield
    finally:
        _registered.update(before)


def names() -> list[str]:
    """Every name a config can use. Imports no component."""
    return sorted({*_built_in(), *_registered})


def is_built_in(name: str) -> bool:
    """Whether the component comes with this package."""
    return name in _built_in()


def get(name: str) -> Factory:
    """The class or function called `name`; KeyError if there is none."""
    if name in _registered:
        return _registered[name]
    return _imported(_built_in()[name])


def file_format(suffix: str) -> Factory | None:
    """The FileFormat of files that end in `suffix`, if there is one."""
    location = _built_in("FORMATS").get(suffix)
    return _imported(location) if location else None


def _imported(location: str) -> Factory:
    module, attribute = location.split(":")
    factory: Factory = getattr(importlib.import_module(module), attribute)
    return factory


@cache
def _built_in(listing: str = "COMPONENTS") -> dict[str, str]:
    locations: dict[str, str] = {}
    for folder in pkgutil.iter_modules([str(Path(__file__).with_name("components"))]):
        package = f"components.{folder.name}"
        for name, location in getattr(importlib.import_module(package), listing, {}).items():
            if name in locations:
                raise RegistryError(f"'{name}' is listed by {package} and by {locations[name]}.")
            locations[name] = f"{package}.{location}"
    return locations
