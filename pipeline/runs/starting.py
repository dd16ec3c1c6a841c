"""Starting, resuming, replacing and finishing a run."""

import logging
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
from pipeline.leakage import seen_checksums
from pipeline.runs.files import atomic, copy_folder, remove, write_json
from pipeline.runs.folder import Run, default_run
from pipeline.runs.recipe import (
    Checksum,
    Recipe,
    chain_recipe,
    changes,
    checksums,
    differences,
    is_longer_training,
    recipe,
)
from pipeline.runs.results import read_results
from pipeline.runs.targets import built_on, require_same_steps

log = logging.getLogger(__name__)

_LIBRARIES = (
    *("torch", "transformers", "tokenizers", "accelerate", "safetensors"),
    *("numpy", "scipy", "scikit-learn", "gensim", "bm25s"),
)


def admit(config: Config, run: Run, resume: bool, overwrite: bool) -> None:
    """Raise unless `config` may be trained in `run`. Call it under the run's lock."""
    if run.successor.is_finished():
        run.promote_successor()
    if run.holds_work() and not (resume or overwrite):
        raise UserError(
            f"{run.folder} already holds a run. Pass --resume to continue it, --overwrite to "
            "replace it, or --run-dir to train in another folder."
        )
    if not resume and _is_own(config, run) and not run.is_finished():
        raise UserError(f"Starting anew would delete {config.path}. Name the original config.")
    if run.successor.exists() and not run.successor.holds_work():
        run.discard_successor()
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
    data, checksum = _summaries(sets), checksums()
    work = run.successor if run.is_finished() else run
    facts: dict[str, Any] = {}
    if resume and (run.holds_work() or _is_own(config, run)):
        latest = run.latest
        _refuse_changes(run, _changed_data(latest.manifest["data"], data))
        if latest.is_finished():
            if not differences(config, run, checksum=checksum):
                require_same_steps(config, run)
                return None
            run.discard_successor()
            facts = {"continues": run.manifest["finished"], "started": _now()}
            facts["format_version"] = run.format_version
    else:
        run.discard_successor()
        work.clear()
        facts = {"started": _now()}
    work.update_manifest(
        name=config.name,
        **facts,
        seed=config.train.seed,
        versions=_versions(),
        hardware=hardware,
        data=data,
        recipe=recipe(config, checksum),
        chain=chain_recipe(config, checksum),
    )
    # A raw set may have been cut for other test sets before.
    earlier = [run] if "continues" in work.manifest else built_on(config, work)
    work.write_seen(seen_checksums(sets, [work, *earlier]))
    _copy_parts(config, work, run)
    _write_config(config, work)
    if "continues" in work.manifest and not work.checkpoints.exists():
        shutil.copyfile(run.metrics_file, work.metrics_file)
    work.metrics_file.touch()
    return work


def finish(run: Run, work: Run, **facts: Any) -> None:
    """Mark `work` as finished, and let it take the place of `run`."""
    work.update_manifest(**facts, files=work.file_sizes(), finished=_now())
    remove(work.checkpoints)
    if work != run:
        run.promote_successor()


def take_on_tests(config: Config, run: Run, sets: list[DataSet], scored_with: Recipe) -> None:
    """Let a finished run describe the test sets and metrics that it was just scored with."""
    try:
        before = read_results(run)
    except UserError:  # they are damaged, and have just been computed anew
        before = None
    if before and not changes(before.recipe, scored_with):
        return
    if before:
        with atomic(run.earlier / _now().replace(":", "-")) as partial:
            partial.mkdir()
            for file in (run.config_file, run.results_file):
                shutil.copy(file, partial)
        log.info("Its test sets or metrics changed. The earlier results are in %s.", run.earlier)
    remove(run.results_file)
    remove(run.report_file)
    _write_config(config, run)
    trained = {k: v for k, v in run.manifest["data"].items() if not k.startswith("test.")}
    run.update_manifest(data=_summaries(sets) | trained)
    if not _is_own(config, run):  # its files may have moved
        run.update_manifest(chain=chain_recipe(config))


def adopt(config: Config, run: Run, checksum: Checksum) -> None:
    """Make a run that was trained on another machine speak of the files that `config` names.

    `checksum` must know them as they were when they were sent.
    """
    data = run.manifest["data"]
    for spec in config.sets():
        data[spec.label]["source"] = spec.keys.source
    run.update_manifest(
        data=data, recipe=recipe(config, checksum), chain=chain_recipe(config, checksum)
    )
    _write_config(config, run)


def _summaries(sets: list[DataSet]) -> dict[str, Any]:
    return {data.spec.label: data.summary() for data in sets}


def _is_own(config: Config, run: Run) -> bool:
    return bool(config.path and config.path.is_relative_to(run.folder.resolve()))


def _changed_data(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"data.{label}: the contents of {summary['source']} have changed"
        for label, summary in now.items()
        if not label.startswith("test.")
        and summary["sha256"] != before.get(label, {}).get("sha256")
    ]


def _refuse_changes(run: Run, found: list[str]) -> None:
    if found:
        raise UserError(
            "\n  ".join([f"Can't resume {run.folder}, because this changed:", *found])
            + "\nOnly epochs and max_steps may grow. Undo the change, or start anew by --overwrite."
        )


def _copy_parts(config: Config, work: Run, run: Run) -> None:
    """Give the run its own copy of the config's imports and children."""
    for path in config.imports:
        with atomic(work.folder / "imports" / path.name) as partial:
            shutil.copyfile(path, partial)
    for step in config.steps:
        if step.child and not step.keys.ref and not work.step_folder(step.id).exists():
            source = run.step_folder(step.id)  # continued weights suit only the child they had
            if not ("continues" in work.manifest and source.exists()):
                source = default_run(step.child).folder
            copy_folder(source, work.step_folder(step.id))


def _write_config(config: Config, work: Run) -> None:
    """It refers to the run's own copies."""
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
