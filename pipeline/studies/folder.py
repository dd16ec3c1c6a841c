"""A sweep's folder: `sweep.json`, which says what each trial is, and one run folder a trial."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pipeline.config.sections import Names
from pipeline.contracts.folders import SWEEP_INDEX
from pipeline.errors import UserError, choices
from pipeline.evaluation.results import Results, read_results
from pipeline.runs.files import read_stamped, write_json
from pipeline.runs.folder import Run

FORMAT = "pipeline-sweep"
FORMAT_VERSION = 2

REPEATS = ("seed", "fold")
BUILT_IN_KEYS = (*REPEATS, "set", "metric")


@dataclass
class Point:
    """A trial as reports know it. `values` lacks the keys that it is not swept over."""

    name: str
    values: dict[str, Any]
    status: Literal["waiting", "finished", "failed"] = "waiting"
    error: str = ""
    checksum: str | None = None
    """Of its results when it finished. Others, from a later `train` by hand, are not its own."""


@dataclass(frozen=True)
class Layout:
    """How a report arranges a sweep. docs/reports.md describes each key."""

    rows: Names = ()
    columns: Names = ()
    metrics: Names = ()
    sets: Names = ()
    x: str | None = None

    def require_keys(self, swept: Sequence[str]) -> None:
        """Raise if it names a key that is not swept, or one key twice."""
        placed = [*self.rows, *self.columns]
        plotted = [self.x] if self.x else []
        for keys, valid in ((placed, [*swept, "set", *REPEATS]), (plotted, swept)):
            for key in keys:
                if key not in valid:
                    raise UserError(f"report: '{key}' is not swept. {choices(key, valid)}")
        if len(set(placed)) < len(placed):
            raise UserError("report: a key is twice among the rows and columns. Keep one.")

    def require_names(self, sets: Collection[str], metrics: Collection[str]) -> None:
        """Raise if it asks for a set or a metric that no trial has."""
        for kind, wanted, valid in (("set", self.sets, sets), ("metric", self.metrics, metrics)):
            for name in wanted:
                if name not in valid:
                    remedy = choices(name, sorted(valid))
                    raise UserError(f"report: no trial has the {kind} '{name}'. {remedy}")


@dataclass(frozen=True)
class Study:
    """What `sweep.json` holds. `id` tells this sweep's work from others' on a cluster."""

    folder: Path
    id: str
    name: str
    keys: list[str]
    points: list[Point]
    layout: Layout
    format_version: int = FORMAT_VERSION

    def run(self, point: Point) -> Run:
        """A trial's run folder."""
        return Run(self.folder / point.name)

    def note_finished(self, point: Point) -> None:
        """Take the results that the trial has now as its own."""
        point.status, point.checksum = "finished", self._checksum(point)

    def results(self, point: Point) -> Results | None:
        """None unless the trial finished, and still has the results that it had then."""
        is_intact = point.status == "finished" and point.checksum == self._checksum(point)
        return read_results(self.run(point)) if is_intact else None

    def save(self) -> None:
        """Write `sweep.json`."""
        stored = {key: value for key, value in asdict(self).items() if key != "folder"}
        write_json(self.folder / SWEEP_INDEX, {"format": FORMAT} | stored)

    def _checksum(self, point: Point) -> str | None:
        run = self.run(point)
        if not run.results_file.exists():
            return None
        return hashlib.sha256(
            run.results_file.read_bytes() + b"%d" % run.manifest.progress.step
        ).hexdigest()


def read_study(folder: Path) -> Study | None:
    """None if the folder holds no sweep."""
    stored = read_stamped(folder / SWEEP_INDEX, FORMAT, FORMAT_VERSION)
    if not stored:
        return None
    points = [Point(**point) for point in stored["points"]]
    layout = Layout(**stored["layout"])
    return Study(
        folder,
        stored["id"],
        stored["name"],
        stored["keys"],
        points,
        layout,
        stored["format_version"],
    )


def label(value: Any) -> str:
    """A swept value as tables show it."""
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def short_key(key: str, keys: Sequence[str]) -> str:
    """The last word of `key`, unless another of `keys` ends in it too."""
    end = key.rpartition(".")[2]
    return key if any(k != key and k.rpartition(".")[2] == end for k in keys) else end


def trial_name(values: Mapping[str, Any], keys: Sequence[str]) -> str:
    """A folder name such as `fraction=0.1,seed=0`. It stays the same when values are added."""
    parts = [
        f"{_safe(short_key(key, keys), 60)}={_safe(label(values[key]), 60)}"
        for key in (*sorted(keys), *REPEATS)
        if key in values
    ]
    return _shortened(",".join(parts), 200)


def _safe(text: str, most: int) -> str:
    safe = re.sub(r"[^\w.+-]+", "_", text)
    return _shortened(safe, most) if safe == text.replace(" ", "_") else _hashed(safe, text, most)


def _shortened(text: str, most: int) -> str:
    return text if len(text.encode()) <= most else _hashed(text, text, most)


def _hashed(start: str, whole: str, most: int) -> str:
    digest = hashlib.sha256(ascii(whole).encode()).hexdigest()[:6]
    return f"{start.encode()[: most - 7].decode(errors='ignore')}-{digest}"
