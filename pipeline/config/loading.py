"""File -> `extends` -> overrides -> variables -> imports -> validation -> checks of the whole."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import registry
from pipeline.config.defaults_for import check_defaults_for
from pipeline.config.extending import extended, find_config
from pipeline.config.idle_keys import changed_train_keys, without_idle_keys
from pipeline.config.imports import enclosing_run, import_files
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
    overrides = overrides or Overrides()
    name, path, tree = _read(target)
    if path in parents:
        raise UserError(f"{path} contains itself through `config_path`. Remove one link.")
    root = Place(next((key.origin.label for key in tree if isinstance(key, Text)), name))
    lineage = (*parents, path) if path else parents
    outer_run = next(filter(None, map(enclosing_run, lineage)), None)
    train = tree.get("train")
    in_file = [f"train.{key}" for key in train] if isinstance(train, dict) and not outer_run else []
    tree = extended(tree, (path,) if path else ())
    tree.pop("$schema", None)  # it is for editors
    problems = Problems()
    tree = _resolve(tree, overrides, root, problems)

    def load_child(config_path: str) -> Config:
        with registry.protected():  # its imports may be another version of the parent's
            return load_config(config_path, Overrides(trust_code=overrides.trust_code), lineage)

    validator = Validator(problems, load_child)
    config = None
    if top := validator.section(TopLevel, tree, root):
        imports = import_files(top.imports, root / "imports", outer_run, overrides.trust_code)
        config = validator.config(top, root, name, path, imports)
    if config:
        check_wiring(config, root, validator.complete, problems)
    problems.raise_any()
    assert config is not None
    check_defaults_for(config, tree, root, problems)
    config = without_idle_keys(config, _stated_keys(config, in_file, overrides, root), problems)
    problems.raise_any()
    return config


def _stated_keys(
    config: Config, in_file: Sequence[str], overrides: Overrides, root: Place
) -> dict[str, Place]:
    """The keys that were set for this very chain, and not for one that it was made from."""
    stated = {key: Place("--set") / key for key, v in overrides.settings.items() if v is not None}
    if not any(key.startswith(("chainer", "data")) for key in overrides.settings):
        stated = {key: root / key for key in changed_train_keys(config) if key in in_file} | stated
    return {key: place for key, place in stated.items() if key not in overrides.may_be_idle}


def _read(target: Target) -> tuple[str, Path | None, Tree]:
    if isinstance(target, Mapping):
        return "config", None, stamped(dict(target), Origin("config", Path.cwd()))
    text = target if isinstance(target, str) else str(target)
    run = Run(resolve_path(text))
    if run.exists():
        run.recover()
        run.require_whole(run.folder / "imports")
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
