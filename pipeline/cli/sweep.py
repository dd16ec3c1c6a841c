"""`sweep`."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pipeline.cli.options import cluster, overrides
from pipeline.errors import Failed, UserError
from pipeline.evaluation.formatting import table
from pipeline.reports.sweep_report import report_on_sweep
from pipeline.runs.folder import RUNS
from pipeline.studies import sweeping
from pipeline.studies.local import LocalRunner, local_slots
from pipeline.studies.sweep_file import load_sweep

log = logging.getLogger(__name__)


def sweep(arguments: Namespace, results: TextIO) -> None:
    """Train a sweep's trials, write its report and print its table."""
    _check_resources(arguments)
    planned = load_sweep(arguments.file, overrides(arguments))
    folder = arguments.run_dir or RUNS / planned.name
    jobs = sweeping.prepare(planned, folder)
    if arguments.dry_run:
        print(table([["trial", "state"], *([job.name, job.state] for job in jobs)]), file=results)
    elif not arguments.overwrite:
        sweeping.refuse_changes(jobs)
    at_once = 0 if arguments.ray else len(local_slots(arguments.cpus, arguments.gpus))
    estimate, fits = sweeping.disk_estimate(planned, jobs, folder, at_once)
    log.info("%d trials in %s. %s", len(jobs), folder, estimate)
    if arguments.dry_run:
        return
    if not fits:
        raise UserError("The models would not fit. Use another --run-dir, or write `keep: best`.")
    with _runner(arguments, folder, planned.keep != "none") as runner:
        study = sweeping.carry_out(planned, folder, runner, arguments.overwrite)
    failed = [point for point in study.points if point.status == "failed"]
    if len(failed) < len(study.points):
        print(report_on_sweep(study, folder), file=results)
    if failed:
        lines = [f"{point.name}: {point.error}" for point in failed]
        raise Failed(
            "\n  ".join([f"{len(failed)} of {len(study.points)} trials failed:", *lines])
            + f"\nTheir logs are in {folder / 'logs'}. The same command tries them again."
        )


def _check_resources(arguments: Namespace) -> None:
    cpus, gpus = arguments.cpus, arguments.gpus
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UserError("A sweep starts its own processes, one a GPU. Run it without torchrun.")
    if not ((cpus is None or cpus > 0) and (gpus is None or 0 <= gpus <= 1)):
        raise UserError("A trial takes more than 0 --cpus, and from 0 to 1 --gpus.")


@contextmanager
def _runner(arguments: Namespace, folder: Path, keep_models: bool) -> Iterator[sweeping.Runner]:
    if arguments.ray:
        with cluster().connected(arguments.ray):
            yield cluster().ClusterRunner(folder, arguments.cpus, arguments.gpus, keep_models)
    else:
        yield LocalRunner(folder, local_slots(arguments.cpus, arguments.gpus))
