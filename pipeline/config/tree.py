"""A config as plain maps and lists, in which every string remembers where it was written.

That is how a path stays relative to its own file through `extends` and variables, and how an
error can name the file that holds the key.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pipeline.errors import UserError

Tree = dict[str, Any]
MAX_DEPTH = 40
MAX_VALUES = 100_000
_MOST_PLACES_SHOWN = 5


@dataclass(frozen=True)
class Origin:
    """A file or a command-line option, and the folder its paths are relative to."""

    label: str
    folder: Path


class Text(str):
    """A string with its Origin."""

    origin: Origin

    def __new__(cls, value: str, origin: Origin) -> Self:
        text = super().__new__(cls, value)
        text.origin = origin
        return text


class LeftOverKey(Text):
    """An inherited key of a component that was replaced. The new one need not take it."""


class WrittenNumber:
    """A number that remembers how it was `written`: `007` may be meant as a file's name."""

    written: str


class _WrittenInt(WrittenNumber, int):
    pass


class _WrittenFloat(WrittenNumber, float):
    pass


def written_number(value: float, written: str) -> WrittenNumber:
    """`value`, as it was read from the text `written`."""
    number = _WrittenInt(value) if isinstance(value, int) else _WrittenFloat(value)
    number.written = written
    return number


@dataclass(frozen=True)
class Place:
    """A dotted key, as `--set` would spell it, and the file that last spoke of it."""

    label: str
    key: str = ""

    def __truediv__(self, part: object) -> "Place":
        label = part.origin.label if isinstance(part, Text) else self.label
        return Place(label, f"{self.key}.{part}" if self.key else str(part))

    def __str__(self) -> str:
        return f"{self.label}: {self.key}" if self.key else self.label


class Problems:
    """Everything wrong with a config, so that it can all be told at once.

    One mistake, such as an undefined variable, may show in several places. It is told once.
    """

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = {}
        self._excused: set[str] = set()

    def __len__(self) -> int:
        return sum(map(len, self._places.values()))

    def add(self, place: object, message: str) -> None:
        """Note one problem. `place` may be empty if the message names it."""
        places = self._places.setdefault(message, [])
        if str(place) not in places:
            places.append(str(place))

    def excuse(self, place: Place) -> None:
        """Tell no problem of this key: it is missing only because it was misspelt."""
        self._excused.add(place.key)

    def raise_any(self) -> None:
        """Raise a UserError that lists the problems, if there are any."""
        lines = []
        for message, places in self._places.items():
            if not (told := [place for place in places if _key_of(place) not in self._excused]):
                continue
            first, *others = told
            also = ", ".join(map(_key_of, others[:_MOST_PLACES_SHOWN]))
            lines.append(f"{first}: {message}" if first else message)
            lines[-1] += f" Likewise {also}." if others else ""
        if len(lines) > 1:
            raise UserError("\n  ".join([f"{len(lines)} problems in the config:", *lines]))
        if lines:
            raise UserError(lines[0])


def _key_of(place: str) -> str:
    return place.rpartition(": ")[2]


def stamped(value: Any, origin: Origin) -> Any:
    """A copy of `value` with every bare string a Text. Refuses runaway nesting and aliases."""
    count = 0

    def copy(item: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise UserError(
                f"{origin.label}: a config may nest {MAX_DEPTH} levels deep and hold "
                f"{MAX_VALUES:,} values, aliases expanded. Make it smaller."
            )
        if isinstance(item, dict):
            return {Text(str(key), origin): copy(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [copy(inner, depth + 1) for inner in item]
        if isinstance(item, WrittenNumber):
            return written_number(plain(item), copy(item.written, depth))
        is_bare = isinstance(item, str | Path) and not isinstance(item, Text)
        return Text(str(item), origin) if is_bare else item

    return copy(value, 0)


def plain(value: Any) -> Any:
    """A copy of `value` without origins."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, _WrittenInt | _WrittenFloat):
        return value.real
    return str(value) if isinstance(value, str) else value


def resolve_path(text: str) -> Path:
    """`text` as an absolute path, relative to wherever it was written."""
    folder = text.origin.folder if isinstance(text, Text) else Path.cwd()
    return (folder / os.path.expanduser(text)).resolve()


def put(mapping: Tree, key: str, value: Any) -> None:
    """Set `key` in its old position but with its new origin. `None` removes it.

    A `None` for a key that isn't there is kept, so that validation can catch a misspelling.
    """
    if value is None and key in mapping:
        del mapping[key]
        return
    items = [(key if old == key else old, item) for old, item in mapping.items()]
    mapping.clear()
    mapping.update(items)
    mapping[key] = value


def step_id(step: Any) -> Any:
    """What `extends` and `--set` call a step: its `id`, by default its `class_name`."""
    return step.get("id") or step.get("class_name") if isinstance(step, dict) else None
