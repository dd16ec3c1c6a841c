"""A sweep's folder: `sweep.json`, which says what each trial is, and one run folder a trial."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pipeline.config.sections import Names
from pipeline.errors import UserError, choices
from pipeline.runs.files import read_stamped, write_json
from pipeline.runs.folder import Run

FORMAT = "pipeline-sweep"
FORMAT_VERSION = 1
INDEX = "sweep.json"

REPEATS = ("seed", "fold")
BUILT_IN_KEYS = (*REPEATS, "set", "metric")


@dataclass
class Point:
    """A trial as reports know it. `values` lacks the keys that it is not swept over."""

    name: str
    values: dict[str, Any]
    status: Literal["waiting", "finished", "failed"] = "waiting"
    error: str = ""


@dataclass(frozen=True)
class Layout:
    """How a report arranges a sweep. docs/studies.md describes each key."""

    rows: Names = ()
    columns: Names = ()
    metrics: Names = ()
    sets: Names = ()
    x: str | None = None

    def require_keys(self, swept: Sequence[str]) -> None:
        """Raise if it names a key that is not swept, or one key twice."""
        placed = [*self.rows, *self.columns]
        for keys, valid in ((placed, [*swept, "set", *REPEATS]), ([self.x] * bool(self.x), swept)):
            for key in keys:
                if key not in valid:
                    raise UserError(f"report: '{key}' is not swept. {choices(key, valid)}")
        if len(set(placed)) < len(placed):
            raise UserError("report: a key is twice among the rows and columns. Keep one.")


@dataclass(frozen=True)
class Study:
    """What `sweep.json` holds. `id` tells this sweep's work from others' on a cluster."""

    folder: Path
    id: str
    name: str
    keys: list[str]
    points: list[Point]
    layout: Layout

    def run(self, point: Point) -> Run:
        """A trial's run folder."""
        return Run(self.folder / point.name)

    def save(self) -> None:
        """Write `sweep.json`."""
        stored = {key: value for key, value in asdict(self).items() if key != "folder"}
        write_json(
            self.folder / INDEX, {"format": FORMAT, "format_version": FORMAT_VERSION} | stored
        )


def read_study(folder: Path) -> Study | None:
    """None if the folder holds no sweep."""
    stored = read_stamped(folder / INDEX, FORMAT, FORMAT_VERSION)
    if not stored:
        return None
    points = [Point(**point) for point in stored["points"]]
    layout = Layout(**stored["layout"])
    return Study(folder, stored["id"], stored["name"], stored["keys"], points, layout)


def label(value: Any) -> str:
    """A swept value as tables show it."""
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def trial_name(values: Mapping[str, Any], keys: Sequence[str]) -> str:
    """A folder name such as `fraction=0.1,seed=0`. It stays the same when values are added."""
    ends = [key.rpartition(".")[2] for key in keys]
    short = {key: end for key, end in zip(keys, ends, strict=True) if ends.count(end) == 1}
    parts = [
        f"{_safe(short.get(key, key), 60)}={_safe(label(values[key]), 60)}"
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
