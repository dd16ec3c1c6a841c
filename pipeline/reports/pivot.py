"""A sweep's scores, gathered over seeds and folds into the cells of a table."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pipeline.errors import UserError
from pipeline.evaluation.formatting import number
from pipeline.evaluation.results import (
    VALID,
    WITHOUT_OVERLAP,
    Comparisons,
    Results,
    SetResult,
    read_validation,
)
from pipeline.reports.formats import Best, Table, warning
from pipeline.runs.folder import Run
from pipeline.studies.folder import REPEATS, Point, Study, label, short_key

NOT_SWEPT = "-"
_MOST_COLUMNS = 8

Labels = tuple[str, ...]


class Finished(NamedTuple):
    """A trial that has results."""

    point: Point
    run: Run
    results: Results


class Observation(NamedTuple):
    """One number of one trial.

    Attributes:
        values: The trial's, with the number's `set` and `metric`.
        comparison_key: Equal for numbers that can be compared; None for a caveat.
    """

    values: Mapping[str, Any]
    result: SetResult
    steps: int
    point: Point
    comparison_key: Hashable

    @property
    def score(self) -> float:
        """The value of its metric on its set."""
        return self.result.scores[self.values["metric"]]


@dataclass(frozen=True)
class Cell:
    """The observations that differ only in seed or fold."""

    observations: list[Observation]

    @property
    def mean(self) -> float:
        """The mean of the observations' scores."""
        return float(np.mean([seen.score for seen in self.observations]))

    @property
    def spread(self) -> float | None:
        """Their sample standard deviation; None for a single one."""
        scores = [seen.score for seen in self.observations]
        return float(np.std(scores, ddof=1)) if len(scores) > 1 else None

    @property
    def signed_score(self) -> float:
        """The mean, turned so that higher is better."""
        first = self.observations[0]
        return self.mean if first.result.higher_is_better[first.values["metric"]] else -self.mean

    @property
    def comparison_key(self) -> frozenset[Hashable]:
        """Equal for cells that can be compared."""
        return frozenset(seen.comparison_key for seen in self.observations)


def finished_trials(study: Study) -> list[Finished]:
    """In the sweep's order; with validation sets if the layout names one, or there is no other."""
    found = [(point, study.results(point)) for point in study.points]
    trials = [Finished(point, study.run(point), results) for point, results in found if results]
    if not trials:
        raise UserError(f"No trial of {study.folder} has finished. Run its sweep first.")
    is_asked = any(name.startswith(VALID) for name in study.layout.sets)
    if is_asked or not any(trial.results.sets for trial in trials):
        return list(map(_with_validation, trials))
    return trials


def _with_validation(trial: Finished) -> Finished:
    sets = read_validation(trial.run) | trial.results.sets
    return trial._replace(results=replace(trial.results, sets=sets))


def observations(study: Study, trials: Sequence[Finished]) -> list[Observation]:
    """The numbers of the sets and metrics that the layout asks for, in its order."""
    comparisons, found = Comparisons(), []
    for point, run, results in trials:
        steps = run.manifest.progress.step
        for name, result in results.sets.items():
            for metric in result.metrics:
                key = None if metric in result.caveats else comparisons.key(result, metric)
                values = point.values | {"set": name, "metric": metric}
                found.append(Observation(values, result, steps, point, key))
    if len(trials) == len(study.points):  # or a name may belong to a trial that is still to come
        study.layout.require_names(*({s.values[key] for s in found} for key in ("set", "metric")))
    # No layout hides what qualifies the scores that it shows.
    metrics = [name + ending for name in study.layout.metrics for ending in ("", WITHOUT_OVERLAP)]
    metrics += [caveat for seen in found for caveat in seen.result.caveats] if metrics else []
    for key, wanted in (("metric", dict.fromkeys(metrics)), ("set", study.layout.sets)):
        if wanted:
            found = [seen for name in wanted for seen in found if seen.values[key] == name]
    return found


def incompleteness(study: Study, trials: Sequence[Finished]) -> str:
    """A sentence if any trial has no results."""
    missing = len(study.points) - len(trials)
    return f"{missing} of {len(study.points)} trials have not finished." if missing else ""


def labels(values: Mapping[str, Any], keys: Sequence[str]) -> Labels:
    """How a table shows the values of `keys`."""
    return tuple(label(values[key]) if key in values else NOT_SWEPT for key in keys)


def gather(found: Iterable[Observation], keys: Sequence[str]) -> dict[Labels, Cell]:
    """One cell for each combination of `keys`."""
    cells: dict[Labels, Cell] = defaultdict(lambda: Cell([]))
    for seen in found:
        cells[labels(seen.values, keys)].observations.append(seen)
    return dict(cells)


def spread_over(found: Sequence[Observation], keys: Sequence[str]) -> list[Observation]:
    """A baseline that was not swept over one of `keys` is repeated beside each value of it."""
    firsts = (cell.observations[0].values for cell in gather(found, keys).values())
    places = [{key: values[key] for key in keys} for values in firsts if values.keys() >= set(keys)]
    spread = []
    for seen in found:
        fits = (at for at in places if labels(at | dict(seen.values), keys) == labels(at, keys))
        spread += [seen._replace(values=at | dict(seen.values)) for at in fits] or [seen]
    return spread


def pivots(study: Study, found: Sequence[Observation], trials: Sequence[Finished]) -> list[Table]:
    """One table; or, where the layout's columns make it too wide, one for each metric and set."""
    found = spread_over(found, study.layout.columns)
    measures = ["metric", *([] if "set" in study.layout.rows else ["set"])]
    width = len(gather(found, [*study.layout.columns, *measures]))
    parts = gather(found, [key for key in measures if key not in study.layout.columns])
    if width <= _MOST_COLUMNS or width == len(parts):
        return [_pivot(study, found, trials)]
    return [_pivot(study, part.observations, trials, " on ".join(at)) for at, part in parts.items()]


def _pivot(
    study: Study, found: Sequence[Observation], trials: Sequence[Finished], title: str = ""
) -> Table:
    """A swept key that the layout leaves out becomes a row key: it is never averaged over.

    A `title` names the one metric and set of `found`, so that the columns need not.
    """
    layout = study.layout
    placed = [*layout.rows, *layout.columns]
    row_keys = [*layout.rows, *(key for key in study.keys if key not in placed)]
    measures = [] if title else [key for key in ("set", "metric") if key not in placed]
    column_keys = [*layout.columns, *measures]
    cells = gather(found, row_keys + column_keys)
    rows = _in_order(study, found, row_keys)
    columns = _in_order(study, found, column_keys)
    trial_keys = [key for key in row_keys + column_keys if key not in ("set", "metric")]
    planned = Counter(labels(point.values, trial_keys) for point in study.points)
    best = _best(cells, len(row_keys))

    def text(place: Labels) -> str:
        if (cell := cells.get(place)) is None:
            return NOT_SWEPT
        count = len(cell.observations)
        total = planned[labels(cell.observations[0].point.values, trial_keys)]
        shown = number(cell.mean)
        shown += "" if cell.spread is None else f" ± {number(cell.spread, like=cell.mean)}"
        shown += f" ({count} of {total})" if count < total else ""
        return Best(shown) if place in best else shown

    step_keys = [key for key in column_keys if key in trial_keys]
    has_steps = not title and any(seen.steps for seen in found)
    step_columns = _in_order(study, found, step_keys) if has_steps else []
    steps = {place: _steps(cell) for place, cell in gather(found, row_keys + step_keys).items()}
    header = [*row_keys, *(_title(column_keys, column) for column in columns)]
    header += [_title([*step_keys, "metric"], (*column, "steps")) for column in step_columns]
    body = [
        [
            *row,
            *(text(row + column) for column in columns),
            *(steps.get(row + column, NOT_SWEPT) for column in step_columns),
        ]
        for row in rows
    ]
    caption = _caption(study, cells, bool(best), trials)
    contests = {(place[len(row_keys) :], cell.comparison_key) for place, cell in cells.items()}
    if len(contests) > len(columns):
        caption += (
            " Some cells of one column differ in their examples, labels, vocabulary or metric: "
            "don't compare those."
        )
    return Table(header, body, len(row_keys), caption, title)


def _in_order(study: Study, found: Sequence[Observation], keys: Sequence[str]) -> list[Labels]:
    """The combinations that occur, each key's values as the sweep or the layout lists them."""
    sources = [point.values for point in study.points] + [seen.values for seen in found]
    ranks = []
    for key in keys:
        texts = dict.fromkeys(label(values[key]) for values in sources if key in values)
        ranks.append({text: rank for rank, text in enumerate(texts)})
    places = dict.fromkeys(labels(seen.values, keys) for seen in found)
    return sorted(places, key=lambda p: [r.get(text, -1) for r, text in zip(ranks, p, strict=True)])


def _best(cells: Mapping[Labels, Cell], row_length: int) -> set[Labels]:
    """The best of each column, among the cells that can be compared."""
    contests: dict[object, dict[Labels, float]] = defaultdict(dict)
    for place, cell in cells.items():
        if None not in cell.comparison_key and not math.isnan(cell.signed_score):
            contests[place[row_length:], cell.comparison_key][place] = cell.signed_score
    best = set()
    for signed_scores in contests.values():
        top = max(signed_scores.values())
        winners = {
            place
            for place, signed_score in signed_scores.items()
            if math.isclose(signed_score, top)
        }
        best |= winners if len(winners) < len(signed_scores) else set()
    return best


def _steps(cell: Cell) -> str:
    by_trial = {labels(seen.values, REPEATS): seen.steps for seen in cell.observations}
    return f"{np.mean(list(by_trial.values())):,.0f}"


def _title(keys: Sequence[str], place: Labels) -> str:
    """A bare number would not say what it is a value of."""
    return " ".join(
        text if text[:1].isalpha() or key in ("set", "metric") else f"{short_key(key, keys)}={text}"
        for key, text in zip(keys, place, strict=True)
    )


def _caption(
    study: Study, cells: Mapping[Labels, Cell], has_best: bool, trials: Sequence[Finished]
) -> str:
    def varies(key: str) -> int:
        return max(len(gather(cell.observations, [key])) for cell in cells.values())

    repeats = [f"{count} {key}s" for key in REPEATS if cells and (count := varies(key)) > 1]
    names = {seen.values["set"] for cell in cells.values() for seen in cell.observations}
    splits = sorted({"validation" if name.startswith(VALID) else "test" for name in names})
    spread = f": mean ± standard deviation over {' and '.join(repeats)}" if repeats else ""
    sentences = [f"{' and '.join(splits or ['test']).capitalize()} scores{spread}."]
    if has_best:
        sentences.append("The best of each column on the same examples is marked.")
    sentences.append(incompleteness(study, trials))
    sentences.append(warning([leak for trial in trials for leak in trial.results.leaks]))
    return " ".join(filter(None, sentences))
