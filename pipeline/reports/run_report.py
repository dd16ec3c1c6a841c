"""The report of one run, alone or against another."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from pipeline.errors import UserError
from pipeline.evaluation import bootstrap
from pipeline.evaluation.formatting import number
from pipeline.evaluation.results import Comparisons, Results, read_results
from pipeline.reports.formats import Table, as_text, warning
from pipeline.reports.page import Section, render_page
from pipeline.reports.plots import training_curves
from pipeline.runs.folder import Run
from pipeline.runs.report_files import PAGE, write_report

INTERVAL = f"{bootstrap.CONFIDENCE:.0%} interval"
HOW_INTERVALS = (
    f"Intervals come from {bootstrap.RESAMPLES:,} resamples of the test set's groups, such as "
    "contexts. They show the luck of the test set, not that of the training seed."
)


def report_on_run(run: Run, other: Run | None, output: Path) -> str:
    """Write the page into `output`, and return its tables as text."""
    results, name = _results(run), run.folder.resolve().name
    tables = {"Test scores": _scores(results)}
    runs = {"": [run]}
    if other:
        tables[f"Against {other.folder}"] = _comparison(results, _results(other), other)
        runs = {str(run.folder): [run], str(other.folder): [other]}
    sections = [Section(heading, table=table) for heading, table in tables.items()]
    sections.append(Section("Training curves", plots=list(training_curves(runs))))
    sections.append(Section("How it was made", table=Table(["", ""], list(_facts(run)), 2)))
    for set_name, result in results.sets.items():
        if result.worst:
            text = f"The {len(result.worst)} lowest by {result.metrics[0]}, ties drawn at random."
            sections.append(Section(f"Worst errors on {set_name}", text, examples=result.worst))
    write_report(output, {PAGE: render_page(name, sections)})
    return "\n\n".join(as_text(table) for table in tables.values() if table.rows)


def interval_text(sample: bootstrap.Sample, like: float | None = None) -> str:
    """The confidence interval, with the decimals of the score; or a dash where there is none."""
    ends = sample.interval() or ()
    return " to ".join(number(end, sample.value if like is None else like) for end in ends) or "-"


def _results(run: Run) -> Results:
    run.recover()
    if results := read_results(run):
        return results
    raise UserError(
        f"The run in {run.folder} has no results yet. Wait for it, or complete it: "
        f"python -m pipeline train {run.folder} --resume"
    )


def _scores(results: Results) -> Table:
    rows = [
        [
            *(name, metric, number(value)),
            interval_text(result.sample(metric)),
            *(f"{result.scores['examples']:,}", f"{result.groups:,}"),
        ]
        for name, result in results.sets.items()
        for metric, value in result.scores.items()
        if metric in result.metrics
    ]
    caption = f"{HOW_INTERVALS} {warning(results.leaks)}".strip()
    return Table(["set", "metric", "score", INTERVAL, "examples", "groups"], rows, 2, caption)


def _comparison(ours: Results, theirs: Results, other: Run) -> Table:
    rows, comparisons = [], Comparisons()
    for name, result in ours.sets.items():
        # The set of the same name first, since two sets may hold the same examples.
        candidates = sorted(theirs.sets, key=lambda other_name: other_name != name)
        for metric in (metric for metric in result.metrics if metric not in result.caveats):
            key = comparisons.key(result, metric)
            for twin in map(theirs.sets.__getitem__, candidates):
                if metric in twin.metrics and comparisons.key(twin, metric) == key:
                    rows.append(
                        [name, metric, *_paired(result.sample(metric), twin.sample(metric))]
                    )
                    break
    if not rows:
        raise UserError(
            f"A paired test needs one metric, set alike, on the same examples. {other.folder} "
            "shares none with this run. Score both on one file: train RUN --resume --test FILE."
        )
    caption = (
        f"Against {other.folder}: a paired bootstrap, two-sided, on the sets that both share. It "
        "compares these two models, not their recipes, and p is not corrected for several tests."
    )
    header = ["set", "metric", "this run", "the other", "difference", INTERVAL, "p"]
    return Table(header, rows, 2, f"{caption} {warning(theirs.leaks)}".strip())


def _paired(ours: bootstrap.Sample, theirs: bootstrap.Sample) -> list[str]:
    difference = ours.minus(theirs)
    cells = [number(sample.value, like=ours.value) for sample in (ours, theirs, difference)]
    if (p := difference.p_value()) is None:
        return [*cells, "-", "-"]
    # With no resample on the other side of zero, the resamples can tell no less.
    is_one_sided = min(difference.resamples) > 0 or max(difference.resamples) < 0
    bound = "≤ " if is_one_sided and difference.uses_percentiles else ""
    return [*cells, interval_text(difference, like=ours.value), f"{bound}{p:.2g}"]


def _facts(run: Run) -> Iterator[list[str]]:
    manifest = run.manifest
    for step, facts in manifest.models.items():
        yield [step, ", ".join(f"{key} {value}" for key, value in facts.items() if value)]
    for label, summary in manifest.data.items():
        yield [label, f"{summary.examples:,} examples of {summary.source}"]
    if steps := manifest.progress.step:
        time = timedelta(seconds=round(manifest.progress.seconds))
        yield ["training", f"{steps:,} steps in {time}; kept step {manifest.kept_step:,}"]
    yield ["seed", str(manifest.seed)]
    for title, facts in (("hardware", manifest.hardware), ("versions", manifest.versions)):
        yield [title, ", ".join(f"{name} {value}" for name, value in facts.items())]
