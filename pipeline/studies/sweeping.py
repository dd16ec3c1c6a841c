"""What `sweep` does, from a checked sweep file to finished trials."""

import logging
import shutil
import signal
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Protocol

from pipeline.errors import Interrupted, UserError
from pipeline.progress import tracked
from pipeline.runs.files import locked, visible_entries
from pipeline.runs.folder import Run
from pipeline.runs.migration import with_defaults_of_run, with_format_1_defaults
from pipeline.runs.report_files import clear_report
from pipeline.studies import planning
from pipeline.studies.folder import Study, read_study
from pipeline.studies.planning import Job
from pipeline.studies.retention import Retention
from pipeline.studies.sweep_file import Sweep

log = logging.getLogger(__name__)


class Runner(Protocol):
    """Where jobs are trained."""

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[Job, str | None], None, None]:
        """Each job as it ends, with why it failed, or None."""


def prepare(sweep: Sweep, folder: Path) -> list[Job]:
    """A job for each trial, in order. It changes nothing on the disk."""
    study = read_study(folder)
    if folder.is_file() or (visible_entries(folder) and not study):
        raise UserError(
            f"{folder} holds files that are not a sweep, and nothing there was changed. "
            "Name an empty or new folder with --run-dir."
        )
    checksums: dict[str, str | None] = {}
    jobs = []
    for point, config in tracked(sweep.trials, "planning", "trials"):
        run = Run(folder / point.name)
        config = with_defaults_of_run(config.sharing(checksums), run)
        if study and study.format_version == 1:  # one table must not mix two sets of defaults
            config = with_format_1_defaults(config, {})
        jobs.append(planning.plan(point.name, config, run))
    planning.children(job.config for job in jobs)
    if sweep.keep == "best":
        planning.require_validation(jobs)
    return jobs


def refuse_changes(jobs: Sequence[Job]) -> None:
    """Raise if the folder holds trials that were trained otherwise than the file says now."""
    if changed := [job for job in jobs if job.state == "changed"]:
        first = changed[0]
        raise UserError(
            "\n  ".join(
                [f"{len(changed)} trials differ from their runs. {first.name}:", *first.changes]
            )
            + "\nUndo that, pass --overwrite to train those anew, or use another --run-dir."
        )


def disk_estimate(
    sweep: Sweep, jobs: Sequence[Job], folder: Path, at_once: int
) -> tuple[str, bool]:
    """The estimate in a sentence, and whether at least the models to keep would fit."""
    need = planning.disk_need(jobs, sweep.keep)
    existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if not need.passing and any(job.state == "new" for job in jobs):
        return f"Disk: {_size(free)} free. These components don't tell their size ahead.", True
    passing = need.passing * min(at_once, len(jobs))
    return (
        f"Disk: about {_size(need.kept)} for the models kept, and up to {_size(passing)} more "
        f"while training; {_size(free)} free."
    ), need.kept <= free


def carry_out(sweep: Sweep, folder: Path, runner: Runner, overwrite: bool) -> Study:
    """Train what is left. A failed trial is noted, and the others go on."""
    with locked(folder), _stopping_on_signals():
        jobs = prepare(sweep, folder)  # as it is now that no other process can change it
        if not overwrite:
            refuse_changes(jobs)
        points = {point.name: point for point, _ in sweep.trials}
        study = Study(
            folder, uuid.uuid4().hex, sweep.name, sweep.keys, list(points.values()), sweep.layout
        )
        if before := read_study(folder):
            study = replace(study, id=before.id, format_version=before.format_version)
        retention = Retention(sweep.keep)
        left = [job for job in jobs if job.state != "finished"]
        for job in jobs:
            if job.state == "finished":
                study.note_finished(points[job.name])
                retention.offer(job)
        study.save()
        if left:
            clear_report(folder)
        (folder / "logs").mkdir(exist_ok=True)
        with closing(_outcomes(left, runner)) as outcomes:
            for count, (job, error) in enumerate(outcomes, len(jobs) - len(left) + 1):
                point = points[job.name]
                if error is None:
                    study.note_finished(point)
                    retention.offer(job)
                else:
                    point.status, point.error = "failed", error
                study.save()
                log.info(f"[{count}/{len(jobs)}] {job.name}: {point.status}. {point.error}".strip())
        for job in retention.lost_winners():
            log.warning("%s is now the best, and its model was deleted earlier.", job.name)
    return study


def _outcomes(jobs: list[Job], runner: Runner) -> Generator[tuple[Job, str | None], None, None]:
    broken: dict[Path | None, str] = {}

    def obstacle(job: Job) -> str | None:
        nested = (broken.get(child.path) for child in job.config.descendants())
        return next(filter(None, nested), None)

    for child in planning.children(job.config for job in jobs):
        if not obstacle(child):
            log.info("Training '%s' first, for the trials that share it.", child.name)
            [(_, error)] = runner.run([child])
            if error is not None:
                broken[child.config.path] = f"Its part '{child.name}' failed: {error}"
    yield from ((job, obstacle(job)) for job in jobs if obstacle(job))
    yield from runner.run([job for job in jobs if not obstacle(job)])


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    def stop(number: int, _: FrameType | None) -> None:
        raise Interrupted("Run the same command to go on.", number)

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
