"""File -> `extends` -> overrides -> variables -> imports -> validation -> checks of the whole."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import registry
from pipeline.config.defaults_for import check_defaults_for
from pipeline.config.extending import extended, find_config
from pipeline.config.idle_keys import changed_train_keys, without_idle_keys
from pipeline.config.imports import import_files
from pipeline.config.overrides import Overrides
from pipeline.config.parsing import read_file
from pipeline.config.sections import TopLevel
from pipeline.config.signatures import parameters
from pipeline.config.specs import Config
from pipeline.config.tree import Origin, Place, Problems, Text, Tree, stamped
from pipeline.config.validation import Validator
from pipeline.config.variables import Variables
from pipeline.config.wiring_check import check_wiring
from pipeline.contracts.folders import enclosing_run
from pipeline.errors import UserError, choices

Target = str | PathLike[str] | Mapping[str, Any]
"""A config file, a shipped config's name, a run folder, or a config as a dict."""


class Document(NamedTuple):
    """A config as it was written. `path` is its file, or the folder that stores it."""

    name: str
    path: Path | None
    tree: Tree


def read_document(target: Target) -> Document:
    """A config file, a shipped config, or a config given as a dict."""
    if isinstance(target, Mapping):
        return Document("config", None, stamped(dict(target), Origin("config", Path.cwd())))
    path = find_config(target if isinstance(target, str) else str(target))
    return Document(path.stem, path, read_file(path))


def load_document(
    document: Document,
    overrides: Overrides,
    read_child: Callable[[str], Document],
    parents: tuple[Path, ...] = (),
) -> Config:
    """The checked config. `read_child` reads a `config_path`; `parents` are the configs above."""
    name, path, tree = document
    if path in parents:
        raise UserError(f"{path} contains itself through `config_path`. Remove one link.")
    root = Place(next((key.origin.label for key in tree if isinstance(key, Text)), name))
    lineage = (*parents, path) if path else parents
    outer_run = next(filter(None, map(enclosing_run, lineage)), None)
    train = tree.get("train")
    in_file = [f"train.{key}" for key in train] if isinstance(train, dict) and not outer_run else []

    tree = extended(tree, (path,) if path else ())
    tree.pop("$schema", None)  # it is for editors
    _require_known_sections(tree, root)
    problems = Problems()
    tree = _resolve(tree, overrides, root, problems)

    def load_child(config_path: str) -> Config:
        trust = Overrides(trust_code=overrides.trust_code)
        with registry.protected():  # its imports may be another version of the parent's
            return load_document(read_child(config_path), trust, read_child, lineage)

    validator = Validator(problems, load_child)
    config = None
    if top := validator.section(TopLevel, tree, root):
        imports = import_files(top.imports, root / "imports", outer_run, overrides.trust_code)
        config = validator.config(top, root, name, path, imports)
    if config and validator.complete:
        check_wiring(config, root, problems)
    problems.raise_any()
    assert config is not None

    check_defaults_for(config, tree, root, problems)
    config = without_idle_keys(config, _stated_keys(config, in_file, overrides, root), problems)
    problems.raise_any()
    return config


def _require_known_sections(tree: Tree, root: Place) -> None:
    """Without its sections a config can't be read, and every further problem would be a guess."""
    known = [*parameters(TopLevel), "extends"]
    unknown = [key for key in tree if key not in known]
    if len(unknown) == 1:
        raise UserError(f"{root / unknown[0]}: unknown key. {choices(unknown[0], known)}")
    if unknown:
        raise UserError(
            f"{root}: this is not a config of this framework: it has {', '.join(unknown[:5])}. "
            f"A config's sections are {', '.join(known)}. For DeepPavlov's, see docs/deeppavlov.md."
        )


def _stated_keys(
    config: Config, in_file: Sequence[str], overrides: Overrides, root: Place
) -> dict[str, Place]:
    """The keys that were set for this very chain, and not for one that it was made from."""
    stated = {key: Place("--set") / key for key, v in overrides.settings.items() if v is not None}
    if not any(key.startswith(("chainer", "data")) for key in overrides.settings):
        stated = {key: root / key for key in changed_train_keys(config) if key in in_file} | stated
    return {key: place for key, place in stated.items() if key not in overrides.may_be_idle}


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
