"""A metric against a swept value, and training curves."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pipeline.evaluation import bootstrap
from pipeline.reports.pivot import NOT_SWEPT, Cell, Labels, Observation, gather, spread_over
from pipeline.runs.folder import Run
from pipeline.studies.folder import label, short_key

# Told apart with any kind of colour vision.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "osD^v"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a name is text
    "svg.hashsalt": "pipeline",  # the same numbers give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
_MOST_TICKS, _MOST_PANELS_IN_A_ROW, _LOG_SCALE_RATIO = 8, 3, 20

_Bounds = Callable[[Cell], tuple[float, float]]
"""The ends of a cell's error bar; NaN for none."""


class Plot(NamedTuple):
    """A drawn figure."""

    title: str
    svg: bytes
    png: bytes


def is_number(value: Any) -> bool:
    """Whether a swept value has a place on an axis."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def line_name(keys: Sequence[str], place: Labels) -> str:
    """A legend's entry for the values of `keys`."""
    return ", ".join(
        text if key == "variant" else f"{short_key(key, keys)}={text}"
        for key, text in zip(keys, place, strict=True)
        if text != NOT_SWEPT
    )


@matplotlib.rc_context(_STYLE)
def against_value(found: Sequence[Observation], x: str, others: Sequence[str], note: str) -> Plot:
    """One metric on one set. A line for each combination of `others`, flat if it lacks `x`.

    Where the lines would outnumber the colours, the last of `others` make panels instead.
    """
    count = len(others)
    while count > 1 and len(gather(found, others[:count])) > len(_COLOURS):
        count -= 1
    line_keys, panel_keys = others[:count], others[count:]
    found = spread_over(found, panel_keys)
    values = {label(seen.values[x]): seen.values[x] for seen in found if x in seen.values}
    is_scale = all(map(is_number, values.values()))
    positions = values if is_scale else {text: index for index, text in enumerate(values)}
    is_repeated = len(found) > len(gather(found, [x, *others]))
    bounds = _spread if is_repeated else _interval
    looks = dict(zip(gather(found, line_keys), zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    panels, handles = gather(found, panel_keys), {}
    figure, grid = _grid(len(panels), len(looks))
    for axes, (where, panel) in zip(grid, panels.items(), strict=True):
        for place, line in gather(panel.observations, line_keys).items():
            colour, marker = looks[place]
            look = {"color": colour, "marker": marker, "ls": "-" if is_scale else ""}
            handles[place] = _line(axes, line, x, positions, bounds, look)
        _mark_positions(axes, positions, is_scale)
        axes.set(title=line_name(panel_keys, where), xlabel=x)
        if axes is not grid[0]:
            axes.sharey(grid[0])
    grid[0].autoscale_view()
    title, measure = _captions(found, is_repeated)
    figure.suptitle(f"{title}\n{note}".strip())
    figure.supylabel(measure, fontsize="medium")
    return _finish(
        figure, title, [(handle, line_name(line_keys, at)) for at, handle in handles.items()]
    )


def training_curves(runs: Mapping[str, Sequence[Run]]) -> Iterator[Plot]:
    """The loss and each valid set's first metric by step. Runs under one name share a colour."""
    names = list(runs)
    for start in range(0, len(names), len(_COLOURS)):
        panels: dict[str, list[tuple[str, dict[int, float]]]] = defaultdict(list)
        for name in names[start : start + len(_COLOURS)]:
            for run in runs[name]:
                for title, points in _series(run).items():
                    panels[title].append((name, points))
        if panels:
            yield _panels(panels, dict(zip(names[start:], _COLOURS, strict=False)))


def _captions(found: Sequence[Observation], is_repeated: bool) -> tuple[str, str]:
    """The figure's title, and what its vertical axis shows."""
    first, sizes = found[0], {seen.result.scores["examples"] for seen in found}
    metric = first.values["metric"]
    title = f"{metric} on {first.values['set']}"
    title += f" ({sizes.pop():,} examples)" if len(sizes) == 1 else ""
    if is_repeated:
        return title, f"{metric}, mean ± standard deviation"
    if first.result.resamples.get(metric):
        return title, f"{metric}, with its {bootstrap.CONFIDENCE:.0%} interval"
    return title, metric


def _series(run: Run) -> dict[str, dict[int, float]]:
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for line in run.logged():
        numbers = [key for key in line if key not in ("split", "set", "step", "examples")]
        if line["split"] != "test" and numbers:
            where = f"valid.{line['set']}" if line["split"] == "valid" else "training"
            series[f"{where} {numbers[0]}"][line["step"]] = line[numbers[0]]
    if loss := series.get("training loss"):
        # An epoch's end or a checkpoint also logs, maybe the loss of one step: noise, not a trend.
        gaps = dict(zip(loss, np.diff([0, *loss]), strict=True))
        least = max(gaps.values()) / 2
        series["training loss"] = {step: loss[step] for step in loss if gaps[step] >= least}
    return series


@matplotlib.rc_context(_STYLE)
def _panels(
    panels: Mapping[str, list[tuple[str, dict[int, float]]]], colours: dict[str, str]
) -> Plot:
    figure, grid = _grid(len(panels), len(colours))
    handles = {}
    for axes, (title, lines) in zip(grid, panels.items(), strict=True):
        axes.set(title=title, xlabel="step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for name, points in lines:
            marker = "o" if len(points) < 20 else ""
            [handles[name]] = axes.plot(
                list(points),
                list(points.values()),
                color=colours[name],
                marker=marker,
                ms=3,
                lw=1.2,
            )
        axes.set_xlim(left=0)
    return _finish(figure, "Training curves", [(handle, name) for name, handle in handles.items()])


def _grid(panels: int, lines: int) -> tuple[Figure, list[Axes]]:
    """With room below for the legend."""
    across = min(panels, _MOST_PANELS_IN_A_ROW)
    down = math.ceil(panels / across)
    figure = Figure((max(7.5, 3.6 * across), 1 + 3 * down + 0.15 * lines), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(panels)]


def _mark_positions(axes: Axes, positions: Mapping[str, float], is_scale: bool) -> None:
    places = list(positions.values())
    if not is_scale:
        slant = {"rotation": 30, "ha": "right"} if sum(map(len, positions)) > 50 else {}
        axes.set_xticks(places, list(positions), minor=False, **slant)
        axes.set_xlim(-0.5, len(places) - 0.5)
        return
    if places and 0 < _LOG_SCALE_RATIO * min(places) < max(places):
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
    if len(places) <= _MOST_TICKS:
        axes.set_xticks(places, list(positions))


def _spread(cell: Cell) -> tuple[float, float]:
    spread = np.nan if cell.spread is None else cell.spread
    return cell.mean - spread, cell.mean + spread


def _interval(cell: Cell) -> tuple[float, float]:
    [seen] = cell.observations
    return seen.result.sample(seen.values["metric"]).interval() or (np.nan, np.nan)


def _line(
    axes: Axes,
    line: Cell,
    x: str,
    positions: Mapping[str, float],
    bounds: _Bounds,
    look: dict[str, Any],
) -> Any:
    if x not in line.observations[0].values:
        return _level(axes, line, bounds, look["color"])
    cells = {positions[at]: cell for (at,), cell in gather(line.observations, [x]).items()}
    places = sorted(cells)
    means = np.array([cells[at].mean for at in places])
    reaches = abs(np.array([bounds(cells[at]) for at in places]).T - means)
    return axes.errorbar(places, means, reaches, capsize=3, **look).lines[0]


def _level(axes: Axes, cell: Cell, bounds: _Bounds, colour: str) -> Any:
    low, high = bounds(cell)
    if low < high:
        axes.axhspan(low, high, color=colour, alpha=0.1, lw=0)
    return axes.axhline(cell.mean, color=colour, ls="--")


def _finish(figure: Figure, title: str, legend: Sequence[tuple[Any, str]]) -> Plot:
    if named := [(handle, name) for handle, name in legend if name]:
        handles, names = zip(*named, strict=True)
        across = 2 if max(map(len, names)) < 40 else 1
        figure.legend(handles, names, loc="outside lower center", ncols=across)
    files = {"svg": io.BytesIO(), "png": io.BytesIO()}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the table beside it has the name
        figure.savefig(files["svg"], format="svg", metadata={"Date": None})
        figure.savefig(files["png"], format="png", dpi=150)
    return Plot(title, files["svg"].getvalue(), files["png"].getvalue())
