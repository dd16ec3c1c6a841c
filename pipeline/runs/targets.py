"""A target, which is a config or a run's folder -> its checked config and the run of its model."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from pipeline.config import wiring
from pipeline.config.loading import Document, Target, load_document, read_document
from pipeline.config.overrides import Overrides
from pipeline.config.parsing import read_file
from pipeline.config.specs import Config
from pipeline.config.tree import resolve_path
from pipeline.errors import UserError
from pipeline.runs.comparison import Change, Verdict, compare
from pipeline.runs.folder import Run, default_run
from pipeline.runs.migration import encoders_of, with_defaults_of_run
from pipeline.runs.recipe import named_sources


def load_config(target: Target, overrides: Overrides | None = None) -> Config:
    """The checked config of `target`. Raises one UserError with everything that is wrong."""
    return load_document(_read_target(target), overrides or Overrides(), _read_target)


def open_target(target: Target, overrides: Overrides) -> tuple[Config, Run | None]:
    """The config of `target`, and the run that holds its model."""
    config = load_config(target, overrides)
    run = trained_run(config, overrides.change_anything)
    config = with_defaults_of_run(config, run)
    if overrides.files.get("test"):  # the user's test files take the place of a fold too
        config = replace(config, fold=None)
    return config, run


def trained_run(config: Config, overridden: bool = False) -> Run | None:
    """The finished run whose model `config` describes; None if it has nothing to train."""
    run = default_run(config)
    if not run.exists():
        if not wiring.has_training(config):
            return None
        command = f"Run `python -m pipeline train {config.path}`"
        raise UserError(
            f"'{config.name}' has not been trained: {run.folder.resolve()} holds no run. "
            f"{command if config.path else 'Pass it to `train_model`'} first, or name a run folder."
        )
    run.require_finished()
    if overridden or not config.is_of_run:
        verdict = compare(config, run, opened_by_folder=config.is_of_run)
        _refuse_from(Change.LONGER_TRAINING, verdict, config, run)
    return run


def is_trained_child(child: Config) -> bool:
    """Whether the child's run is there to be copied. Raises if that run no longer matches it."""
    run = default_run(child)
    if not run.is_finished():
        return False
    run.require_finished()
    require_same_chain(child, run)
    return True


def require_same_chain(child: Config, run: Run) -> None:
    """Raise unless `run` holds the whole chain of `child`, its last steps included."""
    if not child.is_of_run:
        _refuse_from(Change.LATER_STEPS, compare(child, run), child, run)


def edited_steps_error(verdict: Verdict, run: Run) -> UserError:
    """For a command that would pass off the saved steps as the edited ones."""
    remedy = "`evaluate` can score them as they are now. To save them, train with --overwrite."
    return UserError(
        verdict.explained(f"The steps differ from those saved in {run.folder}:", remedy)
    )


def encoder_folder(pretrained: str) -> str:
    """For a run, the folder of the transformer that it learned. Any other name stays as it is."""
    run = Run(Path(pretrained))
    if not (run.folder.is_absolute() and run.find_manifest()):
        return pretrained
    encoders = [str(run.folder / name) for name in encoders_of(run)]
    if len(encoders) == 1:
        return encoders[0]
    # A child's encoder, such as a teacher's, is not what this run learned.
    of_children = [str(c.folder / name) for c in run.children() for name in encoders_of(c)]
    every = ", ".join(encoders + of_children)
    count = "several transformers" if encoders else "no transformer"
    remedy = f"Name one of these folders: {every}" if every else "Has it finished training?"
    raise UserError(f"The run {run.folder} has {count} of its own. {remedy}")


def built_on(config: Config, parent: Run | None = None) -> list[Run]:
    """The runs of its children, and those that it names, whole or by a folder of their model.

    The children of a `parent` that is trained already are its own copies.
    """
    runs = (parent.children() if parent else []) or list(map(default_run, config.descendants()))
    for nested in (config, *config.descendants()):
        for path in filter(Path.is_absolute, map(Path, named_sources(nested))):
            runs.append(Run(path))
            runs += [Run(folder.parent) for folder in path.parents if folder.name == "model"]
    return list(dict.fromkeys(runs))


def _refuse_from(mildest: Change, verdict: Verdict, config: Config, run: Run) -> None:
    if verdict.change < mildest:
        return
    if verdict.change == Change.LATER_STEPS:
        raise edited_steps_error(verdict, run)
    remedy = (
        f"Undo that, or train '{config.name}' again with --overwrite. To use the run as it was "
        f"trained, name its folder, {run.folder}, without these changes."
    )
    raise UserError(
        verdict.explained(f"The config differs from what trained {run.folder}:", remedy)
    )


def _read_target(target: Target) -> Document:
    if isinstance(target, str | PathLike):
        run = Run(resolve_path(target if isinstance(target, str) else str(target)))
        if run.exists():
            run.recover()
            run.require_whole(run.folder / "imports")
            return Document(run.manifest.name, run.folder, read_file(run.config_file))
    elif not isinstance(target, Mapping):
        raise UserError(
            f"Expected a run folder or a config, got a {type(target).__name__}. "
            "For a trained pipeline, pass its `run_dir`."
        )
    return read_document(target)
