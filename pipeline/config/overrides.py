"""Changes to a config from the command line: `--set`, `--train`, `--valid` and `--test`."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.config.file_options import (
    bring_files,
    name_columns,
    set_reader_settings,
    sort_options,
)
from pipeline.config.sections import CHAINER_KEYS, SPLITS
from pipeline.config.tree import LeftOverKey, Origin, Problems, Text, Tree, put, stamped, step_id
from pipeline.errors import UserError, choices

_SECTIONS = ("variables", "imports", "data", "chainer", "train", "inference")
_OPTIONAL_MAPS = {("data",), ("train",), ("inference",), *(("data", split) for split in SPLITS)}


@dataclass(frozen=True)
class Overrides:
    """Changes to a config.

    Attributes:
        settings: Values by their `--set` key.
        files: A split's `[NAME=]PATH` options.
        columns: For a split, the table's column of each role, such as `text` or `label`.
        reader: For a split, settings for the readers of all its sets.
        defaults: As `settings`, but applied first, as if the config had them.
        may_be_idle: Keys that need not have an effect here, since other configs get them too.
        trust_code: Allows the `imports` of a run from elsewhere.
    """

    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    reader: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    may_be_idle: Container[str] = ()
    trust_code: bool = False

    @property
    def change_anything(self) -> bool:
        """Whether they change the config."""
        by_split = [*self.files.values(), *self.columns.values(), *self.reader.values()]
        return any([self.settings, self.defaults, *by_split])

    def file_keys(self) -> list[str]:
        """The `--set` keys that named files change."""
        return [
            f"data.{split}.{name}.source"
            for split, options in self.files.items()
            for name in sort_options(options)[0]
        ]

    def variable_names(self) -> list[str]:
        """The variables that `settings` changes."""
        names = (key.removeprefix("variables.") for key in (*self.defaults, *self.settings))
        return [name for name in names if "." not in name and name not in _SECTIONS]

    def apply(self, tree: Tree, problems: Problems) -> None:
        """Change `tree`. Files come first, so that `--set` can reach the sets they make."""
        _set_all(tree, self.defaults, problems)
        try:
            if any(self.files.values()):
                bring_files(tree, self.files)
            name_columns(tree, self.columns)
            set_reader_settings(tree, self.reader)
        except UserError as error:
            problems.add("", str(error))
        _set_all(tree, self.settings, problems)


def _set_all(tree: Tree, settings: Mapping[str, Any], problems: Problems) -> None:
    for key, value in settings.items():
        origin = key.origin if isinstance(key, Text) else Origin("--set", Path.cwd())
        try:
            _set(tree, [Text(part, origin) for part in key.split(".")], stamped(value, origin))
        except UserError as error:
            problems.add(f"{origin.label}: {key}", str(error))


def _set(tree: Tree, keys: list[Text], value: Any) -> None:
    variables = tree["variables"] if isinstance(tree.get("variables"), dict) else {}
    if keys == ["variables"] and isinstance(value, dict):
        tree[keys[0]] = variables | value
        return
    if keys[:-1] == ["variables"] or (len(keys) == 1 and keys[0] not in _SECTIONS):
        if keys[-1] not in variables:
            dotted = [f"train.{key}" for key in tree.get("train") or {}]
            raise UserError(
                f"there is no such variable. {choices(keys[-1], [*variables, *dotted])}"
            )
        variables[keys[-1]] = value
        return
    if keys[0] == "chainer" and len(keys) > 1 and keys[1] not in CHAINER_KEYS:
        keys = [keys[0], Text("pipe", keys[0].origin), *keys[1:]]
    node: Any = tree
    for depth, key in enumerate(keys[:-1], 1):
        if tuple(keys[:depth]) in _OPTIONAL_MAPS and not node.get(key):
            node[key] = {}
        slot = _slot(node, key)
        if isinstance(slot, LeftOverKey):  # now that it is set, the component must take it
            put(node, key, node[slot])
        node = node[slot]
    if not isinstance(node, dict):
        slot = _slot(node, keys[-1])
        node[slot : slot + 1] = [] if value is None else [value]
    else:
        put(node, keys[-1], value)


def _slot(node: Any, key: str) -> Any:
    """Where `key` leads in a map or list. Steps and metrics answer to their names."""
    slots: dict[str, Any]
    if isinstance(node, dict):
        slots = {name: name for name in node}
    elif isinstance(node, list):
        if key.isdecimal() and int(key) < len(node):
            return int(key)
        maps = [(index, item) for index, item in enumerate(node) if isinstance(item, dict)]
        slots = {str(step_id(item) or item.get("name", index)): index for index, item in maps}
    else:
        raise UserError(f"'{key}' can't be set inside the single value {node!r}.")
    if key not in slots:
        raise UserError(f"there is no '{key}'. {choices(key, slots)}")
    return slots[key]
