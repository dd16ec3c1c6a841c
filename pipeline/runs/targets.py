"""The run that a target stands for."""

from pipeline.config import wiring
from pipeline.config.loading import Target, load_config
from pipeline.config.overrides import Overrides
from pipeline.config.specs import Config
from pipeline.errors import UserError
from pipeline.runs.folder import RUNS, Run
from pipeline.runs.recipe import differences


def open_target(target: Target, overrides: Overrides) -> tuple[Config, Run | None]:
    """The config of `target`, and the run that holds its model."""
    config = load_config(target, overrides)
    return config, trained_run(config, bool(overrides))


def default_run(config: Config) -> Run:
    """A run's own folder, or `runs/<config name>`."""
    return Run(config.path if _is_of_run(config) and config.path else RUNS / config.name)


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
    if not _is_of_run(config):
        changes = differences(config, run)
    elif overridden:  # a run may be asked to predict in another precision
        changes = differences(config, run, lambda key, *_: key == "train.precision")
    else:
        changes = []
    if changes:
        raise UserError(
            "\n  ".join([f"The config differs from what trained {run.folder}:", *changes])
            + f"\nTrain again with --overwrite, or use the run as it is by naming {run.folder}."
        )
    return run


def _is_of_run(config: Config) -> bool:
    return bool(config.path and config.path.is_dir())
