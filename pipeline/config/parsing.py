"""JSON and YAML text -> values, with one meaning for both."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import yaml

from pipeline.config.tree import Origin, Tree, WrittenNumber, stamped, written_number
from pipeline.errors import UserError

SUFFIXES = (".json", ".yaml", ".yml")
MAX_BYTES = 2**20


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars. PyYAML's own read `no` as false, `2e-5` as text and `010` as 8."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        _unique((str(key.value), None) for key, _ in node.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # Overridden keys are dropped now, or merges of merges would grow exponentially.
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+(_[0-9]{3})*",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _number(_: _Loader, node: yaml.Node) -> WrittenNumber:
    kind = int if node.tag.endswith("int") else float
    return written_number(kind(node.value), node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _number)
_Loader.add_constructor("tag:yaml.org,2002:float", _number)


def read_file(path: Path) -> Tree:
    """The settings in one config file, before `extends` and variables."""
    label = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{label}: a config may be {MAX_BYTES // 2**20} MiB. Is this a data file?")
    content = path.read_bytes()
    try:
        value = _parse(content, is_json=path.suffix.lower() == ".json")
    except UnicodeDecodeError as error:
        raise UserError(f"{label}: this is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{label}: {_explain(error)}") from error
    if not isinstance(value, dict):
        raise UserError(f"{label}: a config is a map with the keys data, chainer and train.")
    tree: Tree = stamped(value, Origin(label, path.parent))
    return tree


def parse_value(text: str) -> Any:
    """A value typed on the command line: a number, true, false, null, [a, list], {a: map}, text."""
    try:
        value = yaml.load(text, _Loader)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        if text.startswith(("[", "{")) and not re.match(r"\{\w+\}", text):
            raise UserError(f"--set: can't read '{text}': {_explain(error)}") from error
        return text
    if text.startswith(("[", "{", '"', "'")):
        return value
    is_word = re.fullmatch(r"[^\s#]+", text) and not isinstance(value, str | list | dict)
    return value if is_word else text


@lru_cache(64)  # each trial of a sweep reads the same files
def _parse(content: bytes, is_json: bool) -> Any:
    if is_json:
        return json.loads(content, object_pairs_hook=_unique, parse_constant=str)
    return yaml.load(content, _Loader)


def _unique(pairs: Iterable[tuple[str, Any]]) -> Tree:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key '{key}' is given twice. Keep one.")
        mapping[key] = value
    return mapping


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply."
    if isinstance(error, json.JSONDecodeError):
        return f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}."
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        return f"line {mark.line + 1}, column {mark.column + 1}: not valid YAML: {error.problem}."
    if isinstance(error, yaml.reader.ReaderError):
        return f"unreadable character at position {error.position}. Save the file as UTF-8 text."
    return str(error)
