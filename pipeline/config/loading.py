"""File -> `extends` -> overrides -> variables -> imports -> validation -> wiring check."""

import importlib.util
import sys
import traceback
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import download
import registry
from pipeline.config.extending import extended, find_config
from pipeline.config.overrides import Overrides
from pipeline.config.parsing import read_file
from pipeline.config.sections import TopLevel
from pipeline.config.specs import Config
from pipeline.config.tree import Origin, Place, Problems, Text, Tree, resolve_path, stamped
from pipeline.config.validation import Validator
from pipeline.config.variables import Variables
from pipeline.config.wiring_check import check_wiring
from pipeline.errors import UserError
from pipeline.runs.folder import Run

Target = str | PathLike[str] | Mapping[str, Any]
"""A config file, a shipped config's name, a run folder, or a config as a dict."""


def load_config(
    target: Target, overrides: Overrides | None = None, parents: tuple[Path, ...] = ()
) -> Config:
    """The checked config of `target`. Raises one UserError with everything that is wrong."""
    name, path, tree = _read(target)
    if path in parents:
        raise UserError(f"{path} contains itself through `config_path`. Remove one link.")
    root = Place(next((key.origin.label for key in tree if isinstance(key, Text)), name))
    tree = extended(tree, (path,) if path else ())
    tree.pop("$schema", None)  # it is for editors
    problems = Problems()
    tree = _resolve(tree, overrides or Overrides(), root, problems)

    def load_child(config_path: str) -> Config:
        with registry.protected():  # its imports may be another version of the parent's
            return load_config(config_path, parents=(*parents, path) if path else parents)

    validator = Validator(problems, load_child)
    config = None
    if top := validator.section(TopLevel, tree, root):
        imports = _import_files(top.imports, root / "imports")
        config = validator.config(top, root, name, path, imports)
    if config:
        check_wiring(config, root, validator.complete, problems)
    problems.raise_any()
    assert config is not None
    return config


def _read(target: Target) -> tuple[str, Path | None, Tree]:
    if isinstance(target, Mapping):
        return "config", None, stamped(dict(target), Origin("config", Path.cwd()))
    text = target if isinstance(target, str) else str(target)
    run = Run(resolve_path(text))
    if run.exists():
        run.recover()
        return run.manifest["name"], run.folder, read_file(run.config_file)
    path = find_config(text)
    return path.stem, path, read_file(path)


def _resolve(tree: Tree, overrides: Overrides, root: Place, problems: Problems) -> Tree:
    overrides.apply(tree, problems)
    definitions = tree.pop("variables", None) or {}
    if not isinstance(definitions, dict):
        raise UserError(f"{root / 'variables'}: expected a map of NAME: value.")
    variables = Variables(definitions, problems)
    resolved: Tree = variables.substitute(tree, root)
    for name in overrides.variable_names():
        if name in definitions and name not in variables.used:
            problems.add(f"--set: {name}", "no setting uses this variable. Set the key itself.")
    resolved["variables"] = {
        name: variables.substitute(value, root / "variables" / name)
        for name, value in definitions.items()
    }
    return resolved


def _import_files(names: Sequence[str], place: Place) -> list[Path]:
    paths = [resolve_path(name) for name in names]
    if len({path.name for path in paths}) < len(paths):
        raise UserError(f"{place}: two files have the same name. Rename one.")
    for path in paths:
        if not (path.is_file() and path.suffix == ".py"):
            raise UserError(f"{place}: {path} is not a Python file. Paths start at the config.")
        # Named by content, so that two versions of one file can be open at once.
        name = f"pipeline_import_{download.sha256(path)[:16]}"
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
            ]
            line = f", line {frames[-1].lineno}" if frames else ""
            raise UserError(f"{place}: {path}{line}: {type(error).__name__}: {error}") from error
    return paths
