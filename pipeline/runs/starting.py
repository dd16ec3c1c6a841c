"""Starting, resuming, replacing and finishing a run."""

import platform
import shutil
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from pipeline import __version__
from pipeline.config.specs import Config
from pipeline.config.variables import escaped
from pipeline.datasets import DataSet
from pipeline.errors import UserError
from pipeline.runs.files import atomic, copy_folder, remove, write_json
from pipeline.runs.folder import Run
from pipeline.runs.recipe import differences, is_longer_training, recipe
from pipeline.runs.targets import default_run

_LIBRARIES = ("torch", "transformers", "tokenizers", "accelerate", "numpy", "safetensors")


def admit(config: Config, run: Run, resume: bool, overwrite: bool) -> None:
    """Raise unless `config` may be trained in `run`. Call it under the run's lock."""
    if run.successor.is_finished():
        run.promote_successor()
    if not run.successor.holds_work():
        remove(run.successor.folder)
    if run.holds_work() and not (resume or overwrite):
        raise UserError(
            f"{run.folder} already holds a run. Pass --resume to continue it, --overwrite to "
            "replace it, or --run-dir to train in another folder."
        )
    if not resume and _is_own(config, run) and not run.is_finished():
        raise UserError(f"Starting anew would delete {config.path}. Name the original config.")
    if resume and run.holds_work():
        if run.latest.is_finished():
            run.require_finished()
        _refuse_changes(run, differences(config, run.latest, is_longer_training))


def start(
    config: Config, run: Run, sets: list[DataSet], resume: bool, hardware: dict[str, Any]
) -> Run | None:
    """Prepare the folder to train in: `run`, or its successor while `run` holds a model.

    None if `run` is finished and there is nothing to resume.
    """
    data = {data.spec.label: data.summary() for data in sets}
    work = run.successor if run.is_finished() else run
    facts: dict[str, Any] = {}
    if resume and (run.holds_work() or _is_own(config, run)):
        latest = run.latest
        _refuse_changes(run, _changed_data(latest.manifest["data"], data))
        if latest.is_finished():
            if not differences(config, run):
                return None
            facts = {"continues": run.manifest["finished"], "started": _now()}
    else:
        remove(run.successor.folder)
        work.clear()
        facts = {"started": _now()}
    work.update_manifest(
        name=config.name,
        **facts,
        seed=config.train.seed,
        versions=_versions(),
        hardware=hardware,
        data=data,
        recipe=recipe(config),
    )
    _write_config(config, work)
    if "continues" in work.manifest and not work.checkpoints.exists():
        shutil.copyfile(run.metrics_file, work.metrics_file)
    work.metrics_file.touch()
    return work


def finish(run: Run, work: Run, **facts: Any) -> None:
    """Mark `work` as finished, and let it take the place of `run`."""
    work.update_manifest(**facts, finished=_now())
    remove(work.checkpoints)
    if work != run:
        run.promote_successor()


def adopt(config: Config, run: Run) -> None:
    """Make a run that was trained on another machine speak of the files that `config` names."""
    data = run.manifest["data"]
    for spec in config.sets():
        data[spec.label]["source"] = spec.keys.source
    run.update_manifest(data=data, recipe=recipe(config))
    _write_config(config, run)


def _is_own(config: Config, run: Run) -> bool:
    return bool(config.path and config.path.is_relative_to(run.folder.resolve()))


def _changed_data(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"data.{label}: the contents of {summary['source']} have changed"
        for label, summary in now.items()
        if not label.startswith("test.")
        and summary["sha256"] != before.get(label, {}).get("sha256")
    ]


def _refuse_changes(run: Run, changes: list[str]) -> None:
    if changes:
        raise UserError(
            "\n  ".join([f"Can't resume {run.folder}, because this changed:", *changes])
            + "\nOnly epochs and max_steps may grow. Undo the change, or start anew by --overwrite."
        )


def _write_config(config: Config, work: Run) -> None:
    """With copies of its imports and children, which the run's config then refers to."""
    dump = config.dump()
    dump["imports"] = [f"imports/{path.name}" for path in config.imports]
    for path, copy in zip(config.imports, dump["imports"], strict=True):
        with atomic(work.folder / copy) as partial:
            shutil.copyfile(path, partial)
    for step, entry in zip(config.steps, dump["chainer"]["pipe"], strict=True):
        if step.child and not step.keys.ref:
            folder = work.step_folder(step.id)
            if not folder.exists():
                copy_folder(default_run(step.child).folder, folder)
            entry["config_path"] = folder.relative_to(work.folder).as_posix()
    write_json(work.config_file, escaped(dump))


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"pipeline": __version__, "python": platform.python_version(), **libraries}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
