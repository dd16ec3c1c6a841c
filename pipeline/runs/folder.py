"""The layout of a run folder."""

import json
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.config.specs import Config
from pipeline.contracts.damage import damaged
from pipeline.contracts.folders import RUN_MANIFEST, data_files
from pipeline.errors import UserError
from pipeline.runs.files import (
    IN_PROGRESS,
    LOCK,
    atomic,
    locked,
    partial_path,
    read_stamped,
    remove,
    visible_entries,
)
from pipeline.runs.manifest import (
    FORMAT_VERSION,
    FlatSettings,
    Manifest,
    read_manifest,
    write_manifest,
)

RUNS = Path("runs")
TRACKERS = "trackers"
RESULTS_FORMAT = "pipeline-results"

REPORT_LISTING = ".report.json"

_GROUPS = "groups.bin"
# The manifest is last: while it stands, the folder is known as a run.
_RESULTS = ("report.html", REPORT_LISTING, "earlier", "results.json")
_FOLDERS = ("checkpoints", "model", "imports")
_ENTRIES = (*_RESULTS, *_FOLDERS, _GROUPS, "metrics.jsonl", "config.json", RUN_MANIFEST)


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
    def seen_file(self) -> Path:
        """The checksums of the examples that shaped its model."""
        return self.folder / _GROUPS

    def step_folder(self, step: str) -> Path:
        """The folder in which one step saves what it learned."""
        return self.folder / "model" / step

    def find_manifest(self) -> Manifest | None:
        """The manifest as it is on the disk; None if the folder has none."""
        return read_manifest(self.folder / RUN_MANIFEST)

    @property
    def manifest(self) -> Manifest:
        """The manifest of a folder that must be a run."""
        if manifest := self.find_manifest():
            return manifest
        raise damaged(self.folder / RUN_MANIFEST)

    def write_manifest(self, manifest: Manifest) -> None:
        """Replace the manifest, or make the folder a run."""
        write_manifest(self.folder / RUN_MANIFEST, manifest)

    def update_manifest(self, **changes: Any) -> None:
        """Change some fields of the manifest."""
        self.write_manifest(replace(self.manifest, **changes))

    def scored_with(self) -> FlatSettings | None:
        """The test sets and metrics of its results; None if those are missing or damaged."""
        try:
            return read_stamped(self.results_file, RESULTS_FORMAT, FORMAT_VERSION).get("recipe")
        except UserError:
            return None

    def find_encoders(self) -> list[str]:
        """For the manifest: the Hugging Face folders that its own steps have saved."""
        files = data_files(self.folder / "model")
        folders = {file.parent for file in files if file.match("model*.safetensors")}
        outermost = (folder for folder in folders if folders.isdisjoint(folder.parents))
        return sorted(folder.relative_to(self.folder).as_posix() for folder in outermost)

    def file_sizes(self) -> dict[str, int]:
        """For the manifest: the files that it needs whole. Each child lists its own."""
        files = [*data_files(self.folder / "model"), *data_files(self.folder / "imports")]
        return {
            file.relative_to(self.folder).as_posix(): file.stat().st_size
            for file in (*files, self.folder / _GROUPS)
            if file.is_file()
        }

    def require_whole(self, folder: Path) -> None:
        """Raise if a file that the run saved under `folder` is gone or cut short."""
        for name, size in self.manifest.files.items():
            path = self.folder / name
            if path.is_relative_to(folder) and not (path.exists() and path.stat().st_size >= size):
                raise damaged(path)

    def children(self) -> list["Run"]:
        """Its own copies of the runs nested in it, at any depth."""
        return [Run(file.parent) for file in sorted(self.folder.glob(f"model/**/{RUN_MANIFEST}"))]

    def exists(self) -> bool:
        """Whether the folder holds a run, finished or not."""
        return bool(self.find_manifest() or self.successor.find_manifest())

    def owns(self, path: Path) -> bool:
        """Whether `path`, which lies in its folder, is or would be one of the run's own files."""
        return path.relative_to(self.folder).parts[0] in (*_ENTRIES, LOCK)

    def holds_work(self) -> bool:
        """False also for what a failed start left, such as one with a misspelt encoder."""
        has_log = self.metrics_file.exists() and self.metrics_file.stat().st_size > 0
        manifest = self.find_manifest()
        has_learned = manifest is not None and bool(manifest.fitted or manifest.finished_at)
        return has_learned or has_log or self.checkpoints.exists()

    def is_finished(self) -> bool:
        """Whether its model is trained and saved."""
        manifest = self.find_manifest()
        return manifest is not None and manifest.finished_at is not None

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
        return self.is_finished() and not self.manifest.model_dropped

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
        if self.folder.is_file() or (not self.exists() and visible_entries(self.folder)):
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
        try:
            return [json.loads(line) for line in self.metrics_file.read_bytes().splitlines()]
        except ValueError as error:
            raise damaged(self.metrics_file, "Copy it again, or delete its broken line.") from error

    def validation_scores(self) -> dict[str, dict[str, float]]:
        """By set, those of the step that it kept."""
        kept_step, scores = self.manifest.kept_step, {}
        for line in self.logged():
            split, step = line.pop("split"), line.pop("step")
            if split == "valid" and step == kept_step:
                scores[line.pop("set")] = line
        return scores

    def drop_lines(self, is_stale: Callable[[dict[str, Any]], bool]) -> None:
        """Take some lines out of the metrics file."""
        kept = [
            json.dumps(line, ensure_ascii=False) for line in self.logged() if not is_stale(line)
        ]
        with atomic(self.metrics_file) as partial:
            partial.write_text("".join(f"{line}\n" for line in kept), encoding="utf-8")

    def truncate_log(self, size: int) -> None:
        """Drop the lines that were logged after the metrics file had `size` bytes."""
        with self.metrics_file.open("ab") as file:
            file.truncate(min(size, file.tell()))

    def locked(self) -> AbstractContextManager[None]:
        """A context in which this process is the folder's only writer."""
        return locked(self.folder)

    def clear(self) -> None:
        """Delete the run's own files, and nothing else in its folder."""
        for entry in _ENTRIES:
            remove(self.folder / entry)
            remove(partial_path(self.folder / entry))

    def discard_successor(self) -> None:
        """Make way for a new successor. Files that a user put in its folder stay."""
        successor = self.successor
        if successor.find_manifest():
            successor.clear()
        elif clashes := visible_entries(successor.folder) & set(_ENTRIES):
            raise UserError(
                f"{successor.folder / min(clashes)} belongs to no run, and is in the way. Move it."
            )
        _remove_if_empty(successor.folder)

    def take_over(self, other: "Run") -> None:
        """Move the files of `other` into this folder. The manifest goes last."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if (other.folder / TRACKERS).is_dir():  # it was trained on another machine
            shutil.copytree(other.folder / TRACKERS, self.folder / TRACKERS, dirs_exist_ok=True)
            remove(other.folder / TRACKERS)
        for entry in _ENTRIES:
            if (other.folder / entry).exists():
                (other.folder / entry).rename(self.folder / entry)
        _remove_if_empty(other.folder)

    def promote_successor(self) -> None:
        """Replace this run by its finished successor. After a crash, a second call completes it."""
        if self.find_manifest():
            self.clear()
        self.take_over(self.successor)


def _remove_if_empty(folder: Path) -> None:
    if folder.is_dir() and not visible_entries(folder):
        remove(folder)


def default_run(config: Config) -> Run:
    """A run's own folder, or `runs/<config name>`."""
    return Run(config.path if config.is_of_run and config.path else RUNS / config.name)


def newest_run() -> Run:
    """The run under `runs/` that finished last."""
    runs = [run for run in map(Run, RUNS.glob("[!.]*")) if run.is_finished()]
    if not runs:
        raise UserError(f"{RUNS.resolve()} holds no finished run. Train one, or name a target.")
    return max(runs, key=lambda run: run.manifest.finished_at or "")
