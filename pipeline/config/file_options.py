"""The user's files as a config's sets: `--train`, `--valid`, `--test`, `--columns`, `--reader`."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import registry
from pipeline.config.sections import SET_NAME, SPLITS
from pipeline.config.signatures import Parameter, parameters
from pipeline.config.tree import Origin, Text, Tree, put, resolve_path, stamped
from pipeline.config.variables import escaped
from pipeline.errors import UserError, choices

_ABOUT_ONE_SOURCE = ("source", "fraction", "limit", "weight", "without")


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
            kept = {name: entry for name, entry in before[split].items() if name in named}
            data[split] = kept
            for path in bare:
                name = Text(_stem(path), origin)
                if name in kept:
                    raise UserError(f"--{split}: two sets would be named '{name}'. Rename a file.")
                source = {"source": escaped(path)}
                kept[name] = _reading(before, split, path) | stamped(source, origin)
            for other in ("valid", "test") if split == "train" else ():
                wanted = sort_options(files.get(other, ()))[0]
                data[other] = _turned_off(before[other], wanted, kept.values(), origin)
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


def name_columns(tree: Tree, columns: Mapping[str, Mapping[str, str]]) -> None:
    """Give each set the parameter `<role>_column` of each role, if its reader has that."""
    data, origin = tree.get("data"), Origin("--columns", Path.cwd())
    known, asked = set[str](), dict[str, None]()
    for split, by_role in columns.items() if isinstance(data, dict) else ():
        asked |= dict.fromkeys(by_role)
        for entry in _sets(tree["data"], split).values() if by_role else ():
            keys = [key for key in _reader_parameters(entry) if key.endswith("_column")]
            roles = {key.removesuffix("_column") for key in keys}
            known |= roles
            for role in roles & by_role.keys():
                name = str(by_role[role])
                column = int(name) if name.isdecimal() else Text(escaped(name), origin)
                put(entry, Text(f"{role}_column", origin), column)
    for role in asked:
        if role not in known:
            remedy = choices(role, sorted(known)) if known else "Name a table as a set."
            raise UserError(f"--columns: no set's reader has a column for '{role}'. {remedy}")


def set_reader_settings(tree: Tree, settings: Mapping[str, Mapping[str, Any]]) -> None:
    """Give each set of a split those of the split's settings that its reader has."""
    data, origin = tree.get("data"), Origin("--reader", Path.cwd())
    known, asked = set[str](), dict[str, None]()
    for split, values in settings.items() if isinstance(data, dict) else ():
        asked |= dict.fromkeys(values)
        for entry in _sets(tree["data"], split).values() if values else ():
            known |= _reader_parameters(entry).keys()
            for key in _reader_parameters(entry).keys() & values.keys():
                put(entry, Text(key, origin), stamped(values[key], origin))
    for key in asked:
        if key not in known:
            raise UserError(f"--reader: no set's reader has '{key}'. {choices(key, sorted(known))}")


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


def _turned_off(
    sets: dict[str, Tree], wanted: Container[str], train: Iterable[Tree], origin: Origin
) -> dict[str, Tree]:
    """The config's valid or test sets beside the user's own training data: none may be downloaded.

    One that is read otherwise than the train sets stays, at `fraction: 0`. Steps may name its
    columns, and a file that the user names later is read as it would have been.
    """
    readings = [_essential(entry) for entry in train]
    is_alike = all(_essential(entry) in readings for entry in sets.values())
    return {
        name: entry if name in wanted else entry | {Text("fraction", origin): 0}
        for name, entry in sets.items()
        if name in wanted or not is_alike
    }


def _reading(sets: Mapping[str, dict[str, Tree]], split: str, path: str) -> Tree:
    """The reader for a bare path, with the settings that the sets which it replaces agree on."""
    entries = list(sets[split].values()) or [e for other in sets.values() for e in other.values()]
    readers = sorted({str(entry.get("class_name")) for entry in entries})
    remedy = f"Name the set to change: --{split} NAME=PATH."
    if len(readers) != 1:
        raise UserError(
            f"--{split}: a bare path needs the config's sets to share one reader, and they have "
            f"{', '.join(readers) or 'none'}. {remedy}"
        )
    file = resolve_path(path)
    entries = [e for e in entries if resolve_path(_text(e.get("source"))) == file] or entries
    agreed = {}
    for key, value in entries[0].items():
        values = [entry.get(key) for entry in entries]
        if key in _ABOUT_ONE_SOURCE or None in values:
            continue
        if all(other == value for other in values):
            agreed[key] = value
        elif not (key in _per_file_settings(entries[0]) or _default(entries[0], key) in values):
            raise UserError(f"--{split} {path}: the config's sets differ in `{key}`. {remedy}")
    return agreed


def _essential(entry: Tree) -> Tree:
    passing = (*_ABOUT_ONE_SOURCE, *_per_file_settings(entry))
    return {key: value for key, value in entry.items() if key not in passing and value is not None}


def _per_file_settings(entry: Tree) -> Sequence[str]:
    name = str(entry.get("class_name"))
    return getattr(registry.get(name), "per_file_settings", ()) if name in registry.names() else ()


def _default(entry: Tree, key: str) -> Any:
    known = _reader_parameters(entry)
    return known[key].default if key in known else None


def _reader_parameters(entry: Tree) -> Mapping[str, Parameter]:
    name = str(entry.get("class_name"))
    return parameters(registry.get(name)) if name in registry.names() else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _stem(path: str) -> str:
    stem = Path(re.sub(r"\.(gz|bz2|xz)$", "", Path(path).resolve().name)).stem
    stem = re.sub(r"[-_]?\*", "", stem)  # of a pattern on the Hub
    return re.sub(r"[^\w .-]", "_", stem).lstrip(" .-") or "data"
