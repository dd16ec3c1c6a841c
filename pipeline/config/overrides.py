"""Changes to a config from the command line: `--set`, `--train`, `--valid` and `--test`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.config.sections import CHAINER_KEYS, SET_NAME, SPLITS
from pipeline.config.tree import Origin, Problems, Text, Tree, put, stamped, step_id
from pipeline.config.variables import escaped
from pipeline.errors import UserError, choices

_SECTIONS = ("variables", "imports", "data", "chainer", "train")
_OPTIONAL_MAPS = {("data",), ("train",), *(("data", split) for split in SPLITS)}


@dataclass(frozen=True)
class Overrides:
    """`settings` maps `--set` keys to values; `files` maps a split to its `[NAME=]PATH` options."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.settings) or any(self.files.values())

    def variable_names(self) -> list[str]:
        """The variables that `settings` changes."""
        names = (key.removeprefix("variables.") for key in self.settings)
        return [name for name in names if "." not in name and name not in _SECTIONS]

    def apply(self, tree: Tree, problems: Problems) -> None:
        """Change `tree`. Files come first, so that `--set` can reach the sets they make."""
        if any(self.files.values()):
            try:
                _bring_files(tree, self.files)
            except UserError as error:
                problems.append(str(error))
        origin = Origin("--set", Path.cwd())
        for key, value in self.settings.items():
            try:
                _set(tree, [Text(part, origin) for part in key.split(".")], stamped(value, origin))
            except UserError as error:
                problems.add(f"--set: {key}", str(error))


def _set(tree: Tree, keys: list[Text], value: Any) -> None:
    variables = tree.get("variables") or {}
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
        node = node[_slot(node, key)]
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


def _bring_files(tree: Tree, files: Mapping[str, Sequence[str]]) -> None:
    data = tree["data"] = tree.get("data") or {}
    if not isinstance(data, dict):
        return  # validation says so
    before = {split: _sets(data, split) for split in SPLITS}
    for split in SPLITS:
        origin = Origin(f"--{split}", Path.cwd())
        named, bare = _sort_options(files.get(split, ()))
        if bare:
            reader = _shared_reader(before, split)
            kept = {name: entry for name, entry in before[split].items() if name in named}
            data[split] = kept
            if split == "train":  # the config's other sets would need a download
                for other in ("valid", "test"):
                    wanted = _sort_options(files.get(other, ()))[0]
                    data[other] = {n: entry for n, entry in before[other].items() if n in wanted}
            for path in bare:
                name = Text(_stem(path), origin)
                if name in kept:
                    raise UserError(f"--{split}: two sets would be named '{name}'. Rename a file.")
                kept[name] = stamped({"class_name": reader, "source": escaped(path)}, origin)
        for set_name, path in named.items():
            if set_name not in before[split]:
                raise UserError(
                    f"--{split} {set_name}={path}: the config has no {split} set '{set_name}'. "
                    f"{choices(set_name, before[split])} A bare path replaces them all."
                )
            put(data[split][set_name], Text("source", origin), Text(escaped(path), origin))


def _sets(data: Tree, split: str) -> dict[str, Tree]:
    sets = data.get(split)
    entries = sets.items() if isinstance(sets, dict) else ()
    return {name: entry for name, entry in entries if isinstance(entry, dict)}


def _sort_options(options: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    named: dict[str, str] = {}
    bare = []
    for option in options:
        name, equals, path = option.partition("=")
        if not (equals and re.fullmatch(SET_NAME, name)) or Path(option).exists():
            bare.append(option)
        elif name in named:
            raise UserError(f"The set '{name}' is given two files. Give it one.")
        else:
            named[name] = path
    return named, bare


def _shared_reader(sets: Mapping[str, dict[str, Tree]], split: str) -> str:
    entries = list(sets[split].values()) or [e for other in sets.values() for e in other.values()]
    readers = sorted({str(entry.get("class_name")) for entry in entries})
    if len(readers) != 1:
        raise UserError(
            f"--{split}: a bare path needs the config's sets to share one reader, and they have "
            f"{', '.join(readers) or 'none'}. Name the set to change: --{split} NAME=PATH."
        )
    return readers[0]


def _stem(path: str) -> str:
    stem = Path(Path(path).resolve().name.removesuffix(".gz")).stem
    return re.sub(r"[^\w .-]", "_", stem).lstrip(" .-") or "data"
