"""A sweep file -> its trials, each with a checked config."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt

from pipeline.config.extending import SHIPPED
from pipeline.config.idle_keys import idle_keys
from pipeline.config.overrides import Overrides
from pipeline.config.parsing import read_file
from pipeline.config.settings import SettingsChecker
from pipeline.config.specs import Config
from pipeline.config.tree import Place, Problems, Tree, plain, resolve_path
from pipeline.data.sources import require_sources
from pipeline.errors import UserError, choices
from pipeline.progress import tracked
from pipeline.runs.recipe import named_sources
from pipeline.runs.targets import load_config
from pipeline.studies.folder import BUILT_IN_KEYS, Layout, Point, label, trial_name

MAX_TRIALS = 10_000

Keep = Literal["all", "best", "none"]


@dataclass(frozen=True)
class SweepKeys:
    """A sweep file. docs/studies.md describes each key."""

    config: str
    set: dict[str, Any] | None = None
    variants: dict[str, dict[str, Any] | None] | None = None
    grid: dict[str, Any] | None = None
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] | PositiveInt | None = None
    folds: Annotated[int, Field(ge=2)] | None = None
    keep: Keep = "all"
    report: dict[str, Any] | None = None


class Trial(NamedTuple):
    """One run of a sweep."""

    point: Point
    config: Config


@dataclass(frozen=True)
class Sweep:
    """A checked sweep file. `keys` are what it sweeps, seeds and folds aside."""

    name: str
    keys: list[str]
    trials: list[Trial]
    keep: Keep
    layout: Layout


class Choice(NamedTuple):
    """One value of a swept key, and the `--set` keys that it stands for."""

    key: str
    value: Any
    settings: Tree


def shipped_sweeps() -> dict[str, Path]:
    """The sweeps that come with the package, by bare name."""
    return {path.stem: path for path in sorted((SHIPPED / "sweeps").glob("*.yaml"))}


def is_sweep(target: str) -> bool:
    """Whether `target` names a sweep rather than a config."""
    path = resolve_path(target)
    return "config" in read_file(path) if path.is_file() else target in shipped_sweeps()


def load_sweep(target: str, overrides: Overrides) -> Sweep:
    """The sweep of a file or a shipped name. Raises one UserError for all its trials."""
    path = _find(target)
    tree, root, problems = read_file(path), Place(target), Problems()
    checker = SettingsChecker(problems)
    file = checker.section(SweepKeys, tree, root)
    layout = checker.section(Layout, (file.report if file else None) or {}, root / "report")
    problems.raise_any()
    assert file and layout
    grid, seeds = dict(file.grid or {}), file.seeds
    if "train.seed" in grid and (seeds or not isinstance(grid["train.seed"], list)):
        raise UserError(f"{root / 'grid' / 'train.seed'}: give the seeds once, as `seeds`.")
    seeds = grid.pop("train.seed", seeds)  # so that the table averages over them
    axes = {key: _choices(key, values, root / "grid" / key) for key, values in grid.items()}
    if file.variants:
        axes = {"variant": _choices("variant", file.variants, root / "variants")} | axes
    seed_count = len(seeds) if isinstance(seeds, list) else seeds or 1
    if math.prod(map(len, axes.values())) * seed_count * (file.folds or 1) > MAX_TRIALS:
        raise UserError(f"{root}: a sweep may have {MAX_TRIALS:,} trials. Split it.")
    all_axes = [*axes.values(), *_repeats(seeds, file.folds)]
    _refuse_clashes(all_axes, overrides, root)
    layout.require_keys(list(axes))
    trials = _trials(file, _combinations(all_axes), list(axes), overrides)
    _require_shown(layout, [trial.config for trial in trials])
    return Sweep(path.stem, plain(list(axes)), trials, file.keep, Layout(**plain(vars(layout))))


def _find(target: str) -> Path:
    if resolve_path(target).is_file():
        return resolve_path(target)
    if shipped := shipped_sweeps().get(target.removesuffix(".yaml")):
        return shipped
    raise UserError(f"There is no sweep file '{target}'. {choices(target, shipped_sweeps())}")


def _choices(key: str, values: Any, place: Place) -> list[Choice]:
    if key in BUILT_IN_KEYS or (key == "variant" and place.key != "variants"):
        raise UserError(
            f"{place}: this name is taken. Use `seeds`, `folds`, `variants` or another."
        )
    if isinstance(values, list) and values:
        if len(set(map(label, values))) < len(values):
            raise UserError(f"{place}: a value is given twice. Keep one.")
        return [Choice(key, value, {key: value}) for value in values]
    if values and isinstance(values, dict):
        named = [Choice(key, name, settings or {}) for name, settings in values.items()]
        if all(isinstance(choice.settings, dict) for choice in named):
            return named
    raise UserError(
        f"{place}: give a list of values, or names with the changes that each stands for: "
        "`train.epochs: [1, 2]`, or `length: {short: {train.epochs: 1}, long: {train.epochs: 9}}`."
    )


def _repeats(seeds: list[int] | int | None, folds: int | None) -> list[list[Choice]]:
    listed = range(seeds) if isinstance(seeds, int) else seeds or ()
    if len(set(map(label, listed))) < len(listed):
        raise UserError("seeds: a seed is given twice. Keep one.")
    by_seed = [Choice("seed", seed, {"train.seed": seed}) for seed in listed]
    by_fold = [
        Choice("fold", fold, {"data.folds": folds, "data.fold": fold})
        for fold in range(1, (folds or 0) + 1)
    ]
    return [axis for axis in (by_seed, by_fold) if axis]


def _is_listed(choice: Choice) -> bool:
    """Whether it is a plain value of a `--set` key."""
    return choice.key in choice.settings


def _short(key: str) -> str:
    return key.removeprefix("variables.")


def _is_within(key: str, outer: str) -> bool:
    return f"{key}.".startswith(f"{outer}.")


def _refuse_clashes(axes: list[list[Choice]], overrides: Overrides, root: Place) -> None:
    """A value that something else overrides would label a trial with what it never used."""
    owners: dict[str, str] = {}
    for axis in axes:
        for key in {_short(key) for choice in axis for key in choice.settings}:
            # Files are brought in ahead of a trial's changes, and `--set` comes after them.
            hides_a_file = any(_is_within(file, key) for file in overrides.file_keys())
            if hides_a_file or any(_is_within(key, _short(given)) for given in overrides.settings):
                raise UserError(
                    f"{root} sweeps {key}, which the command line changes. Edit a copy."
                )
            if not _is_listed(axis[0]) and owners.setdefault(key, axis[0].key) != axis[0].key:
                raise UserError(f"{root}: '{owners[key]}' and '{axis[0].key}' both set {key}.")


def _combinations(axes: list[list[Choice]]) -> Iterator[list[Choice]]:
    """Each combination once. A variant that sets or removes a listed key is not swept over it."""
    seen = set()
    for combination in itertools.product(*axes):
        chosen = [choice for choice in combination if not _is_listed(choice)]
        fixed = {_short(key): value for choice in chosen for key, value in choice.settings.items()}
        removed = tuple(f"{key}." for key, value in fixed.items() if value is None)
        chosen += [
            choice
            for choice in filter(_is_listed, combination)
            if not (_short(choice.key) in fixed or choice.key.startswith(removed))
        ]
        identity = tuple((choice.key, label(choice.value)) for choice in chosen)
        if identity not in seen:
            seen.add(identity)
            yield chosen


def _trials(
    file: SweepKeys, combinations: Iterator[list[Choice]], keys: list[str], given: Overrides
) -> list[Trial]:
    trials: dict[str, Trial] = {}
    failures: dict[str, list[str]] = {}
    shared = {
        key: value
        for key, value in ((file.set or {}) | dict(given.settings)).items()
        if value is not None
    }
    given = replace(given, may_be_idle=shared)
    for combination in tracked(list(combinations), "checking", "trials"):
        values = plain({choice.key: choice.value for choice in combination})
        changes = [change for choice in combination for change in choice.settings.items()]
        # Outer keys first: a whole set must not erase the `fraction` that another choice gave it.
        settings = dict(sorted(changes, key=lambda change: change[0].count(".")))
        target = settings.pop("config", file.config)
        # A group may remove a key of the grid that the config itself leaves out.
        grid = (file.grid or {}).items()
        removed = {
            key: grid_values[0] for key, grid_values in grid if settings.get(key, ...) is None
        }
        try:
            defaults = {**(file.set or {}), **removed}
            overrides = replace(given, settings=settings | dict(given.settings), defaults=defaults)
            config = load_config(target if isinstance(target, str) else str(target), overrides)
            _require_files(config)
        except UserError as error:
            failures.setdefault(str(error), []).append(trial_name(values, keys))
            continue
        values["seed"] = config.train.seed
        point = Point(trial_name(values, keys), values)
        if point.name.lower() in trials:
            raise UserError(f"Two trials would share the folder {point.name}. Make them differ.")
        trials[point.name.lower()] = Trial(point, config)
    if failures:
        raise UserError("\n".join(_blamed(names, cause) for cause, names in failures.items()))
    # A baseline may have no use for a shared key, but some trial must.
    idle = [idle_keys(trial.config) for trial in trials.values()]
    for key in (key for key in shared if all(key in of_trial for of_trial in idle)):
        raise UserError(f"{key}, in every trial: {idle[0][key]}")
    return list(trials.values())


def _require_shown(layout: Layout, configs: list[Config]) -> None:
    sets = {spec.name for config in configs for spec in config.sets("test")}
    sets |= {spec.full_name for config in configs for spec in config.sets("valid")}
    metrics = {metric.label for config in configs for metric in config.metrics}
    metrics |= {f"seconds_{step}" for config in configs for step in config.train.time_steps}
    parts = {name for name in layout.metrics if name.startswith(tuple(f"{m}_" for m in metrics))}
    layout.require_names(sets, metrics | parts)


def _require_files(config: Config) -> None:
    require_sources(config.sets())
    for path in map(Path, named_sources(config)):
        if path.is_absolute() and not path.exists():
            raise UserError(f"{path} does not exist. Correct the path.")


def _blamed(names: list[str], cause: str) -> str:
    others = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f"In the trial {names[0] or 'of the sweep'}{others}: {cause}"
