"""The layout of a run folder."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.runs.files import IN_PROGRESS, LOCK, atomic, locked, read_stamped, remove, write_json

RUNS = Path("runs")
TRACKERS = "trackers"
FORMAT = "pipeline-run"
FORMAT_VERSION = 1

_MANIFEST, _GROUPS = "manifest.json", "groups.bin"
_CHECKSUM_BYTES = 8
# The manifest is last: while it stands, the folder is known as a run.
_RESULTS = ("report.html", "earlier", "results.json")
_FOLDERS = ("checkpoints", "model", "imports")
_ENTRIES = (*_RESULTS, *_FOLDERS, _GROUPS, "metrics.jsonl", "config.json", _MANIFEST)


@dataclass(frozen=True)
class Run:
    """A run folder, which may not exist yet."""

    folder: Path

    @property
    def config_file(self) -> Path:
        """The resolved config."""
        return self.folder / "config.json"

    @property
    def metrics_file(self) -> Path:
        """One JSON object per training report, validation and test."""
        return self.folder / "metrics.jsonl"

    @property
    def results_file(self) -> Path:
        """The test results."""
        return self.folder / "results.json"

    @property
    def report_file(self) -> Path:
        """Where `report` writes by default."""
        return self.folder / "report.html"

    @property
    def earlier(self) -> Path:
        """Holds the config and results from before it was scored on other test sets."""
        return self.folder / "earlier"

    @property
    def checkpoints(self) -> Path:
        """Holds checkpoints until the run is finished."""
        return self.folder / "checkpoints"

    @property
    def successor(self) -> "Run":
        """Where a run that will replace this finished one is trained."""
        return Run(self.folder / IN_PROGRESS)

    @property
    def latest(self) -> "Run":
        """The successor while there is one, or else this run."""
        return self.successor if self.successor.exists() else self

    @property
    def steps(self) -> int:
        """The updates it made, once it is finished."""
        return int(self.manifest.get("progress", {}).get("step", 0))

    @property
    def kept_step(self) -> int:
        """The step whose weights it saved, once it is finished."""
        return int(self.manifest.get("progress", {}).get("best_step") or self.steps)

    def step_folder(self, step: str) -> Path:
        """Holds what one step saved."""
        return self.folder / "model" / step

    @property
    def manifest(self) -> dict[str, Any]:
        """The manifest as it is on the disk; empty if this is not a run."""
        return read_stamped(self.folder / _MANIFEST, FORMAT, FORMAT_VERSION)

    def note_trained_on(self, groups: Iterable[str], earlier: Iterable["Run"]) -> None:
        """Keep checksums of the training data's groups, and of those that `earlier` runs noted."""
        known = set(map(_checksum, groups)).union(*(run._trained_on() for run in earlier))
        with atomic(self.folder / _GROUPS) as partial:
            partial.write_bytes(b"".join(sorted(known)))

    def count_trained_on(self, groups: Iterable[str]) -> int:
        """How many of `groups` its training data had."""
        known = self._trained_on()
        return sum(_checksum(group) in known for group in groups) if known else 0

    def children(self) -> list["Run"]:
        """Its own copies of the runs nested in it, at any depth."""
        return [Run(file.parent) for file in sorted(self.folder.glob(f"model/**/{_MANIFEST}"))]

    def update_manifest(self, **changes: Any) -> None:
        """Write the manifest, with `changes`."""
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        write_json(self.folder / _MANIFEST, header | self.manifest | changes)

    def exists(self) -> bool:
        """Whether the folder holds a run, finished or not."""
        return bool(self.manifest or self.successor.manifest)

    def holds_work(self) -> bool:
        """False also for what a failed start left, such as one with a misspelt encoder."""
        has_log = self.metrics_file.exists() and self.metrics_file.stat().st_size > 0
        has_state = self.checkpoints.exists() or "fitted" in self.manifest
        return self.is_finished() or has_log or has_state

    def is_finished(self) -> bool:
        """Whether its model is trained and saved."""
        return "finished" in self.manifest

    def recover(self) -> None:
        """Complete a change of runs that a crash cut short."""
        if self.successor.is_finished():
            with self.locked():
                self.promote_successor()

    def require_finished(self) -> None:
        """Raise unless the model can be used."""
        self.recover()
        if not self.is_finished():
            raise UserError(
                f"The run in {self.folder} has not finished training, so it has no model yet. "
                f"Wait for it, or continue it: python -m pipeline train {self.folder} --resume"
            )
        if not self.has_model():
            raise UserError(
                f"The model of {self.folder} was deleted, as its sweep's `keep` asked. To have it "
                f"again: python -m pipeline train {self.folder} --overwrite"
            )

    def has_model(self) -> bool:
        """Whether it is finished, and its model has not been dropped."""
        return self.is_finished() and "model_dropped" not in self.manifest

    def drop_model(self) -> None:
        """Free the disk, and keep the results."""
        self.update_manifest(model_dropped=True)  # first, so that half a model is never used
        model = self.folder / "model"
        steps = [] if model.is_symlink() else list(model.glob("*"))
        # A child's config and manifest stay: they tell what this run was made of.
        children = [step for step in steps if Run(step).exists() and not step.is_symlink()]
        for child in children:
            Run(child).drop_model()
        for path in set(steps) - set(children) if children else [model]:
            remove(path)

    def require_no_strangers(self) -> None:
        """Raise if the folder holds files and no run."""
        if self.folder.is_file() or (self.folder.exists() and not self.exists() and self._files()):
            raise UserError(
                f"{self.folder} holds files that are not a run, and nothing there was changed. "
                "Name an empty or new folder with --run-dir."
            )

    def log(self, record: dict[str, Any]) -> None:
        """Append one line to the metrics file."""
        with self.metrics_file.open("a", encoding="utf-8") as file:
            print(json.dumps(record, ensure_ascii=False), file=file)

    def logged(self) -> list[dict[str, Any]]:
        """The lines of the metrics file."""
        return [json.loads(line) for line in self.metrics_file.read_bytes().splitlines()]

    def validation_scores(self) -> dict[str, dict[str, float]]:
        """By set, those of the step that it kept."""
        at = ("valid", self.kept_step)
        lines = [line for line in self.logged() if (line.pop("split"), line.pop("step")) == at]
        return {line.pop("set"): line for line in lines}

    def drop_lines(self, is_stale: Callable[[dict[str, Any]], bool]) -> None:
        """Take some lines out of the metrics file."""
        lines = self.metrics_file.read_bytes().splitlines(keepends=True)
        with atomic(self.metrics_file) as partial:
            partial.write_bytes(b"".join(line for line in lines if not is_stale(json.loads(line))))

    def truncate_log(self, size: int) -> None:
        """Drop the lines that were logged after the metrics file had `size` bytes."""
        with self.metrics_file.open("ab") as file:
            file.truncate(min(size, file.tell()))

    def locked(self) -> AbstractContextManager[None]:
        """Be the folder's only writer."""
        return locked(self.folder)

    def clear(self) -> None:
        """Delete the run's own files, and nothing else in its folder."""
        for entry in _ENTRIES:
            remove(self.folder / entry)

    def promote_successor(self) -> None:
        """Replace this run by its finished successor. After a crash, a second call completes it."""
        successor = self.successor.folder
        if self.manifest:
            self.clear()
        for entry in _ENTRIES:
            if (successor / entry).exists():
                (successor / entry).rename(self.folder / entry)
        if (successor / TRACKERS).is_dir():  # it was trained on another machine
            shutil.copytree(successor / TRACKERS, self.folder / TRACKERS, dirs_exist_ok=True)
        remove(successor)

    def _trained_on(self) -> set[bytes]:
        kept = (self.folder / _GROUPS).read_bytes() if (self.folder / _GROUPS).exists() else b""
        return {kept[at : at + _CHECKSUM_BYTES] for at in range(0, len(kept), _CHECKSUM_BYTES)}

    def _files(self) -> set[str]:
        return {path.name for path in self.folder.iterdir()} - {LOCK, f"{_MANIFEST}.partial"}


def _checksum(group: str) -> bytes:
    return hashlib.blake2s(ascii(group).encode(), digest_size=_CHECKSUM_BYTES).digest()


def newest_run() -> Run:
    """The run under `runs/` that finished last."""
    runs = [run for run in map(Run, RUNS.glob("[!.]*")) if run.is_finished()]
    if not runs:
        raise UserError(f"{RUNS.resolve()} holds no finished run. Train one, or name a target.")
    return max(runs, key=lambda run: run.manifest["finished"])
