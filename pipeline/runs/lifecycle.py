"""Starting, resuming, replacing and finishing a run.

A finished run is never trained in place. Its replacement is trained in the subfolder of its
`successor`, and takes its place only when it has finished too.
"""

import logging
import platform
import shutil
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from pipeline import __version__
from pipeline.config.specs import Config
from pipeline.config.variables import escaped
from pipeline.errors import UserError
from pipeline.runs.comparison import Change, Verdict
from pipeline.runs.files import atomic, copy_folder, remove, write_json
from pipeline.runs.folder import Run, default_run
from pipeline.runs.manifest import Manifest, SetSummary
from pipeline.runs.recipe import recipe_of
from pipeline.runs.seen_examples import read_seen, write_seen
from pipeline.runs.targets import built_on, edited_steps_error

log = logging.getLogger(__name__)

_LIBRARIES = (
    *("torch", "transformers", "tokenizers", "accelerate", "safetensors"),
    *("numpy", "scipy", "scikit-learn", "gensim", "bm25s"),
)


def admit(config: Config, run: Run, resume: bool, overwrite: bool) -> Run | None:
    """Raise unless training may use the folder of `run`. Call it under the run's lock.

    Returns the run that holds the work to resume: `run` or its successor. None starts anew.
    """
    if run.successor.is_finished():
        run.promote_successor()
    if run.holds_work() and not (resume or overwrite):
        raise UserError(
            f"{run.folder} already holds a run. Pass --resume to continue it, --overwrite to "
            "replace it, or --run-dir to train in another folder."
        )
    if not resume and _lies_within(config, run) and not run.is_finished():
        raise UserError(f"Starting anew would delete {config.path}. Name the original config.")
    if run.successor.exists() and not run.successor.holds_work():
        run.discard_successor()
    if not (resume and run.holds_work()):
        return None
    if run.latest.is_finished():
        run.require_finished()
    return run.latest


def require_resumable(verdict: Verdict, run: Run) -> None:
    """Raise if the config has changed in a way that `--resume` can't follow."""
    if verdict.change == Change.TRAINING:
        remedy = (
            "Only epochs and max_steps may grow. Undo the change, or start anew by --overwrite."
        )
        raise UserError(
            verdict.explained(f"Can't resume {run.folder}, because this changed:", remedy)
        )
    if verdict.change == Change.LATER_STEPS:
        raise edited_steps_error(verdict, run)


def start(
    config: Config,
    run: Run,
    resumed: Run | None,
    data: dict[str, SetSummary],
    seen: set[bytes],
    hardware: dict[str, Any],
) -> Run:
    """Prepare the folder to train in, and return it: `run`, or its successor if it is finished.

    Args:
        resumed: What `admit` returned.
        seen: The checksums of the training and validation examples.
    """
    work, recipe = run.successor if run.is_finished() else run, recipe_of(config)
    manifest = Manifest(
        name=config.name,
        started=_now(),
        seed=config.train.seed,
        versions=_versions(),
        hardware=hardware,
        data=data,
        training_settings=recipe.training,
        chain=recipe.chain,
        config_file=str(config.path) if config.path and not config.is_of_run else None,
    )
    if resumed == work:
        renewed = ("versions", "hardware", "data", "training_settings", "chain")
        manifest = replace(work.manifest, **{key: getattr(manifest, key) for key in renewed})
    else:
        run.discard_successor()
        if resumed:  # it has finished, and is to be trained for longer
            finished, version = run.manifest.finished_at, run.manifest.format_version
            manifest = replace(manifest, continues=finished, format_version=version)
        elif not _lies_within(config, work):
            work.clear()
    work.write_manifest(manifest)

    # The run's own earlier checksums stay, since a raw set may have been cut for other test sets.
    earlier = [work, run] if manifest.continues else [work, *built_on(config, work)]
    write_seen(work, seen.union(*(read_seen(other) or () for other in earlier)))
    _copy_imports_and_children(config, work, run)
    _write_config(config, work)
    if manifest.continues and not work.checkpoints.exists():
        shutil.copyfile(run.metrics_file, work.metrics_file)
    work.metrics_file.touch()
    return work


def finish(run: Run, work: Run) -> None:
    """Mark `work` as finished, and let it take the place of `run`."""
    work.update_manifest(files=work.file_sizes(), encoders=work.find_encoders(), finished_at=_now())
    remove(work.checkpoints)
    if work != run:
        run.promote_successor()


def record_new_tests(config: Config, run: Run, data: Mapping[str, SetSummary]) -> None:
    """Let a finished run describe other test sets or metrics. Its earlier results are kept."""
    if run.scored_with() is not None:
        with atomic(run.earlier / _now().replace(":", "-")) as partial:
            partial.mkdir()
            for file in (run.config_file, run.results_file):
                shutil.copy(file, partial)
        log.info("Its test sets or metrics changed. The earlier results are in %s.", run.earlier)
    remove(run.results_file)
    remove(run.report_file)
    _write_config(config, run)
    trained = {k: v for k, v in run.manifest.data.items() if not k.startswith("test.")}
    run.update_manifest(data={**data, **trained})
    if not _lies_within(config, run):  # its files may have moved
        run.update_manifest(chain=recipe_of(config).chain)


def adopt(config: Config, run: Run) -> None:
    """Make a run that was trained on another machine speak of the files that `config` names."""
    data, recipe = run.manifest.data, recipe_of(config)
    for spec in config.sets():
        data[spec.full_name] = replace(data[spec.full_name], source=spec.keys.source)
    run.update_manifest(
        data=data, training_settings=recipe.training, chain=recipe.chain, config_file=None
    )
    _write_config(config, run)


def _lies_within(config: Config, run: Run) -> bool:
    return bool(config.path and config.path.is_relative_to(run.folder.resolve()))


def _copy_imports_and_children(config: Config, work: Run, run: Run) -> None:
    for path in config.imports:
        with atomic(work.folder / "imports" / path.name) as partial:
            shutil.copyfile(path, partial)
    for step in config.steps:
        if step.child and not step.keys.ref and not work.step_folder(step.id).exists():
            source = run.step_folder(step.id)  # continued weights suit only the child they had
            if not (work.manifest.continues and source.exists()):
                source = default_run(step.child).folder
            copy_folder(source, work.step_folder(step.id))


def _write_config(config: Config, work: Run) -> None:
    """The run's config refers to the run's own copies of its imports and children."""
    dump = config.dump()
    dump["imports"] = [f"imports/{path.name}" for path in config.imports]
    for step, entry in zip(config.steps, dump["chainer"]["pipe"], strict=True):
        if step.child and not step.keys.ref:
            entry["config_path"] = work.step_folder(step.id).relative_to(work.folder).as_posix()
    write_json(work.config_file, escaped(dump))


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"pipeline": __version__, "python": platform.python_version(), **libraries}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
