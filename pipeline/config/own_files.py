"""`--train`, `--valid` and `--test`: the user's own files in place of a config's sets."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.config.sections import SET_NAME, SPLITS
from pipeline.config.tree import Origin, Text, Tree, put, stamped
from pipeline.config.variables import escaped
from pipeline.errors import UserError, choices


def bring_files(tree: Tree, files: Mapping[str, Sequence[str]]) -> None:
    """Change the sets of `tree`. `files` maps a split to its `[NAME=]PATH` options."""
    data = tree["data"] = tree.get("data") or {}
    if not isinstance(data, dict):
        return  # validation says so
    before = {split: _sets(data, split) for split in SPLITS}
    for split in SPLITS:
        origin = Origin(f"--{split}", Path.cwd())
        named, bare = sort_options(files.get(split, ()))
        if bare:
            reader = _shared_reader(before, split)
            kept = {name: entry for name, entry in before[split].items() if name in named}
            data[split] = kept
            if split == "train":  # the config's other sets would need a download
                for other in ("valid", "test"):
                    wanted = sort_options(files.get(other, ()))[0]
                    data[other] = {
                        name: entry if name in wanted else entry | {Text("fraction", origin): 0}
                        for name, entry in before[other].items()
                        # One with another reader stays, turned off: steps may name its columns.
                        if name in wanted or entry.get("class_name") != reader
                    }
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
            entry = data[split][set_name]
            put(entry, Text("source", origin), Text(escaped(path), origin))
            if entry.get("fraction") == 0:  # it was waiting for a file
                del entry["fraction"]
    _unname(tree, _set_names(before) - _set_names({split: _sets(data, split) for split in SPLITS}))


def _set_names(sets: Mapping[str, dict[str, Tree]]) -> set[str]:
    return {form for split in sets for name in sets[split] for form in (name, f"{split}.{name}")}


def _unname(node: Any, gone: set[str]) -> None:
    """Drop replaced sets from each `sets` and `select_on`. An emptied one is at its default."""
    if isinstance(node, dict):
        for key in node.keys() & {"sets", "select_on"}:
            names = node[key] if isinstance(node[key], list) else [node[key]]
            if any(str(name) in gone for name in names):
                node[key] = [name for name in names if str(name) not in gone]
        _unname(list(node.values()), gone)
    elif isinstance(node, list):
        for inner in node:
            _unname(inner, gone)


def _sets(data: Tree, split: str) -> dict[str, Tree]:
    sets = data.get(split)
    entries = sets.items() if isinstance(sets, dict) else ()
    return {name: entry for name, entry in entries if isinstance(entry, dict)}


def sort_options(options: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The paths given as NAME=PATH, by name, and the bare ones."""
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
    stem = Path(re.sub(r"\.(gz|bz2|xz)$", "", Path(path).resolve().name)).stem
    return re.sub(r"[^\w .-]", "_", stem).lstrip(" .-") or "data"
