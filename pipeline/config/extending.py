"""Finding config files, and merging one over the one it `extends`."""

from pathlib import Path
from typing import Any

from pipeline import ROOT
from pipeline.config.parsing import SUFFIXES, read_file
from pipeline.config.tree import LeftOverKey, Place, Tree, put, resolve_path, step_id
from pipeline.errors import UserError, choices

SHIPPED = Path(ROOT) / "configs"


def shipped_configs() -> dict[str, Path]:
    """The configs that come with the package, by bare name."""
    return {path.stem: path for path in sorted(SHIPPED.iterdir()) if path.suffix in SUFFIXES}


def find_config(name: str) -> Path:
    """The file at `name`, or else the shipped config of that bare name."""
    path, shipped = resolve_path(name), shipped_configs()
    if path.is_file():
        return path
    for stem, config in shipped.items():
        if name in (stem, config.name):
            return config
    if path.is_dir():
        raise UserError(f"The folder {path} holds no run. Name a run folder or a config file.")
    nearby = [str(Path(name).parent / file.name) for file in path.parent.glob(f"*{path.suffix}")]
    remedy = choices(name, [*shipped, *(nearby if path.suffix in SUFFIXES else ())])
    raise UserError(f"There is no config or run '{name}'. {remedy}")


def extended(tree: Tree, chain: tuple[Path, ...] = ()) -> Tree:
    """`tree` merged over its ancestors. `chain` holds the files already passed through."""
    key = next((key for key in tree if key == "extends"), None)
    if key is None or (name := tree.pop(key)) is None:
        return tree
    place = Place("") / key
    if not isinstance(name, str):
        raise UserError(f"{place}: give the path or name of one config.")
    try:
        parent = find_config(name)
    except UserError as error:
        raise UserError(f"{place}: {error}") from error
    if parent in chain:
        cycle = " -> ".join(path.name for path in (*chain, parent))
        raise UserError(f"{place}: the configs extend each other: {cycle}. Remove one link.")
    merged: Tree = _merge(extended(read_file(parent), (*chain, parent)), tree, ())
    return merged


def _merge(base: Any, change: Any, keys: tuple[str, ...]) -> Any:
    if keys == ("chainer", "pipe") and isinstance(base, list) and isinstance(change, list):
        return _merge_steps(base, change)
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    if keys == ("variables",):  # null is a value here: it leaves a setting at its default
        return base | change
    if change.get("class_name") not in (None, base.get("class_name")):
        base = {LeftOverKey(key, key.origin): value for key, value in base.items()}
    for key, value in change.items():
        put(base, key, _merge(base.get(key), value, (*keys, key)))
    return base


def _merge_steps(steps: list[Any], changes: list[Any]) -> list[Any]:
    """A new step goes ahead of the next inherited step that `changes` lists, or else last."""
    new: list[Any] = []
    for change in changes:
        ids = [step_id(step) for step in steps]
        if step_id(change) is None or step_id(change) not in ids:
            _require_a_component(change, ids)
            new.append(change)
            continue
        index = ids.index(step_id(change))
        removed = change.get("class_name", "") is None and change.keys() == {"id", "class_name"}
        steps[index : index + 1] = new if removed else [*new, _merge(steps[index], change, ("",))]
        new = []
    return steps + new


def _require_a_component(new_step: Any, inherited_ids: list[Any]) -> None:
    """A new step that names no component was meant as a change to an inherited one."""
    if (name := step_id(new_step)) and not new_step.keys() & {"class_name", "ref", "config_path"}:
        place = Place("", "chainer") / name
        remedy = choices(str(name), [str(known) for known in inherited_ids])
        raise UserError(f"{place}: no step with this id is inherited. {remedy}")
