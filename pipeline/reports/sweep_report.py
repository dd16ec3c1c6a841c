"""The report of a sweep: its table in three formats, its plots, and the page."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline.evaluation import bootstrap
from pipeline.evaluation.formatting import number
from pipeline.reports import plots
from pipeline.reports.formats import Table, as_csv, as_latex, as_markdown, as_text
from pipeline.reports.page import Section, render_page
from pipeline.reports.pivot import (
    Finished,
    Observation,
    finished_trials,
    gather,
    incompleteness,
    labels,
    observations,
    pivots,
)
from pipeline.reports.run_report import HOW_INTERVALS, INTERVAL, interval_text
from pipeline.runs.folder import Run
from pipeline.runs.report_files import PAGE, write_report
from pipeline.studies.folder import REPEATS, Study, label


def report_on_sweep(study: Study, output: Path) -> str:
    """Write everything into `output`, and return the tables as text."""
    study.layout.require_keys(study.keys)
    trials = finished_trials(study)
    found = observations(study, trials)
    tables = pivots(study, found, trials)
    files = {
        "results.csv": as_csv(_csv_rows(study, trials)).encode(),
        "results.md": "\n".join(map(as_markdown, tables)).encode(),
        "results.tex": "\n".join(map(as_latex, tables)).encode(),
    }
    drawn = dict(_plots(study, found, incompleteness(study, trials)))
    for name, plot in drawn.items():
        files |= {f"plots/{name}.svg": plot.svg, f"plots/{name}.png": plot.png}
    sections = [
        *(Section(table.title or "Results", table=table) for table in tables),
        Section("Trials without results", table=_unfinished(study, trials)),
        Section("Plots", plots=list(drawn.values())),
        Section("Training curves", plots=list(plots.training_curves(_by_setting(study, trials)))),
        Section("Each trial", "For its errors, report on a trial's folder.", _each_trial(trials)),
    ]
    write_report(output, files | {PAGE: render_page(study.name, sections)})
    return "\n\n".join(map(as_text, tables)) if found else "The trials have no scores."


def _csv_rows(study: Study, trials: Sequence[Finished]) -> Iterator[list[Any]]:
    results = [result for trial in trials for result in trial.results.sets.values()]
    metrics = list(dict.fromkeys(metric for result in results for metric in result.metrics))
    with_ends = list(dict.fromkeys(metric for result in results for metric in result.resamples))
    keys = [*study.keys, *(key for key in REPEATS if key in trials[0].point.values)]
    ends = [f"{metric}_{end}" for metric in with_ends for end in bootstrap.Interval._fields]
    yield [
        "trial",
        *keys,
        "set",
        "examples",
        *metrics,
        "steps",
        "kept_step",
        "train_examples",
        *ends,
    ]
    for point, run, found in trials:
        values = [point.values.get(key, "") for key in keys]
        swept = [value if plots.is_number(value) else label(value) for value in values]
        manifest = run.manifest
        trained_on = sum(
            s.examples for name, s in manifest.data.items() if name.startswith("train.")
        )
        for name, result in found.sets.items():
            row = [
                point.name,
                *swept,
                name,
                *(result.scores.get(m) for m in ["examples", *metrics]),
            ]
            row += [manifest.progress.step, manifest.kept_step, trained_on]
            for metric in with_ends:
                interval = result.sample(metric).interval() if metric in result.scores else None
                row += interval or [None, None]
            yield row


def _plots(
    study: Study, found: Sequence[Observation], note: str
) -> Iterator[tuple[str, plots.Plot]]:
    """For each set, the layout's metrics or else its first, along the layout's `x`."""
    x = study.layout.x or _likeliest_x(study)
    if x is None:
        return
    others = sorted((key for key in study.keys if key != x), key=study.layout.columns.__contains__)
    sets_drawn = set()
    for (set_name, metric), cell in gather(found, ["set", "metric"]).items():
        if metric in study.layout.metrics or not (study.layout.metrics or set_name in sets_drawn):
            sets_drawn.add(set_name)
            name = re.sub(r"[^\w.-]", "_", f"{set_name}.{metric}.by.{x}")
            yield name, plots.against_value(cell.observations, x, others, note)


def _likeliest_x(study: Study) -> str | None:
    """The key with the most values, a numeric one if there is any."""

    def suitability(key: str) -> tuple[bool, int]:
        values = [point.values[key] for point in study.points if key in point.values]
        count = len(set(map(label, values)))
        return count > 1 and all(map(plots.is_number, values)), count

    return max(study.keys, key=suitability, default=None)


def _by_setting(study: Study, trials: Sequence[Finished]) -> dict[str, list[Run]]:
    runs = defaultdict(list)
    for point, run, _ in trials:
        runs[plots.line_name(study.keys, labels(point.values, study.keys))].append(run)
    return runs


def _unfinished(study: Study, trials: Sequence[Finished]) -> Table:
    done = {trial.point.name for trial in trials}
    rows = [
        [
            point.name,
            "changed since the sweep" if point.status == "finished" else point.status,
            point.error,
        ]
        for point in study.points
        if point.name not in done
    ]
    return Table(["trial", "state", "cause"], rows, 3)


def _each_trial(trials: Sequence[Finished]) -> Table:
    rows = [
        [
            *(point.name, "kept" if run.has_model() else "deleted", name, metric),
            number(result.scores[metric]),
            interval_text(result.sample(metric)),
            f"{run.manifest.progress.step:,}",
        ]
        for point, run, results in trials
        for name, result in results.sets.items()
        for metric in result.metrics[:1]
    ]
    header = ["trial", "model", "set", "metric", "score", INTERVAL, "steps"]
    return Table(header, rows, 4, HOW_INTERVALS)
