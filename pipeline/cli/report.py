"""`report`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from pipeline.errors import UserError
from pipeline.reports.run_report import report_on_run
from pipeline.reports.sweep_report import report_on_sweep
from pipeline.runs.folder import RUNS, Run
from pipeline.studies.folder import Layout, read_study


def report(arguments: Namespace, results: TextIO) -> None:
    """Write the report of a run or a sweep, and print its table."""
    folder = _existing(arguments.folder)
    output = arguments.output or folder
    if study := read_study(folder):
        if arguments.against:
            raise UserError("--against compares two runs. Name two of the sweep's trial folders.")
        text = report_on_sweep(replace(study, layout=_layout(study.layout, arguments)), output)
    elif _layout(Layout(), arguments) != Layout():
        raise UserError(f"{folder} is one run, and these options arrange a sweep. Leave them out.")
    else:
        other = Run(_existing(arguments.against)) if arguments.against else None
        text = report_on_run(Run(folder), other, output)
    print(text, file=results)


def _layout(stored: Layout, arguments: Namespace) -> Layout:
    rows, columns, metrics, sets = (
        tuple(name.strip() for names in getattr(arguments, key) or () for name in names.split(","))
        for key in ("rows", "columns", "metrics", "sets")
    )
    return Layout(
        rows=rows or tuple(key for key in stored.rows if key not in columns),
        columns=columns or tuple(key for key in stored.columns if key not in rows),
        metrics=metrics or stored.metrics,
        sets=sets or stored.sets,
        x=arguments.x or stored.x,
    )


def _existing(folder: Path) -> Path:
    """A bare name stands for that folder of `runs/`."""
    for candidate in (folder, RUNS / folder):
        if Run(candidate).exists() or read_study(candidate):
            return candidate
    raise UserError(
        f"{folder} holds no run and no sweep. Name a folder that `train` or `sweep` wrote, "
        f"such as {RUNS / folder.stem}."
    )
