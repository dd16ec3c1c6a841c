"""The run that a target stands for."""

from dataclasses import replace
from pathlib import Path

from pipeline.config import wiring
from pipeline.config.loading import Target, load_config
from pipeline.config.overrides import Overrides
from pipeline.config.specs import Config
from pipeline.errors import UserError
from pipeline.runs.folder import Run, default_run
from pipeline.runs.migration import as_trained
from pipeline.runs.recipe import differences, edited_steps, is_harmless_to_a_run, named_sources


def open_target(target: Target, overrides: Overrides) -> tuple[Config, Run | None]:
    """The config of `target`, and the run that holds its model."""
    config = load_config(target, overrides)
    run = trained_run(config, overrides.change_anything)
    config = as_trained(config, run)
    # Test files of the user's own take the place of a fold too.
    return replace(config, fold=None) if overrides.files.get("test") else config, run


def built_on(config: Config, parent: Run | None = None) -> list[Run]:
    """Its children, and the runs that it names, whole or by a folder of their model.

    The children of a `parent` that is trained already are its own copies.
    """
    runs = [*((parent and parent.children()) or map(default_run, config.descendants()))]
    named = (Path(name) for own in (config, *config.descendants()) for name in named_sources(own))
    for path in filter(Path.is_absolute, named):
        runs += [Run(path), *(Run(own.parent) for own in path.parents if own.name == "model")]
    return list(dict.fromkeys(runs))


def trained_run(config: Config, overridden: bool = False) -> Run | None:
    """The finished run that matches `config`; None if it has nothing to train and no run."""
    run = default_run(config)
    if not run.exists():
        if not wiring.has_training(config):
            return None
        raise UserError(
            f"'{config.name}' has not been trained: {run.folder.resolve()} holds no run. "
            f"Run `python -m pipeline train {config.path}` first, or name a run folder."
        )
    run.require_finished()
    if not config.is_of_run:
        changes = differences(config, run)
    elif overridden:
        changes = differences(config, run, is_harmless_to_a_run)
    else:
        changes = []
    if changes:
        raise UserError(
            "\n  ".join([f"The config differs from what trained {run.folder}:", *changes])
            + f"\nUndo that, or train '{config.name}' again with --overwrite. To use the run as it "
            f"was trained, name its folder, {run.folder}, without these changes."
        )
    return run


def require_same_steps(config: Config, run: Run) -> None:
    """Raise unless the run's model is the whole chain of `config`, its last steps included."""
    if edits := edited_steps(config, run):
        raise UserError(
            "\n  ".join([f"The steps differ from those saved in {run.folder}:", *edits])
            + "\n`evaluate` can score them as they are now. To save them, train with --overwrite."
        )


def is_trained_child(child: Config) -> bool:
    """Whether its run is there to be copied. Raises if that run no longer matches it."""
    if not default_run(child).is_finished():
        return False
    trained_run(child)
    if not child.is_of_run:
        require_same_steps(child, default_run(child))
    return True
