"""`manifest.json`: what a run is, what it was made from, and how far it has come."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from pipeline.runs.files import read_stamped, write_json

FORMAT = "pipeline-run"
FORMAT_VERSION = 2
_KEY_IN_FILE = {"training_settings": "recipe", "finished_at": "finished"}

FlatSettings = dict[str, Any]
"""Values by their dotted key, as `--set` would name them."""


@dataclass(frozen=True)
class SetSummary:
    """One set, as it was when the run read it.

    Attributes:
        available: The number of examples before sampling.
        notes: How many examples carry each of the reader's notes.
        layout: What the reader found in the file, such as the column of the labels.
    """

    source: str
    sha256: str
    examples: int
    available: int
    notes: dict[str, int]
    layout: dict[str, Any] = field(default_factory=dict)


@dataclass
class Progress:
    """How far training is. Random state is not here: it follows from the seed and the step."""

    step: int = 0
    epoch: int = 0
    steps_in_epoch: int = 0
    seconds: float = 0.0
    validated_step: int = 0
    best_step: int | None = None
    best_score: float | None = None
    validations_since_best: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    metrics_bytes: int = 0


@dataclass(frozen=True)
class Manifest:
    """The record of one run. Times are in ISO 8601, and paths start at the run's folder.

    Attributes:
        data: Each set by its full name, such as `train.en`.
        training_settings: Those that shaped the model, with the checksums of the files they name.
        chain: The settings of every step, also of those after the last trained one.
        format_version: The format that the run was begun in, which it keeps when it is resumed.
        config_file: The absolute path of the config that started it.
        continues: When the run had finished whose weights this one trains further.
        fitted: The id of the last Estimator that has been fitted.
        models: The name and revision of each pretrained model, by the key of its component.
        validation: What the metrics file does not tell of each valid set.
        validated_with: The settings of the first metric. Only format 1 has it.
        files: The size of each file that the model needs.
        encoders: The Hugging Face folders that its steps saved. Its children's don't count.
        model_dropped: Whether a sweep has deleted the model and kept the results.
    """

    name: str
    started: str
    seed: int
    versions: dict[str, str]
    hardware: dict[str, Any]
    data: dict[str, SetSummary]
    training_settings: FlatSettings
    chain: FlatSettings
    format_version: int = FORMAT_VERSION
    config_file: str | None = None
    continues: str | None = None
    fitted: str | None = None
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    validation: dict[str, dict[str, Any]] = field(default_factory=dict)
    validated_with: list[FlatSettings] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)
    encoders: list[str] = field(default_factory=list)
    finished_at: str | None = None
    model_dropped: bool = False

    @property
    def kept_step(self) -> int:
        """The step whose weights the finished run saved."""
        return self.progress.best_step or self.progress.step

    def is_used_in_training(self, step_id: str) -> bool:
        """Whether the step learned, or gave columns to one that did."""
        return f"chainer.{step_id}.id" in self.training_settings


def read_manifest(path: Path) -> Manifest | None:
    """The manifest at `path`; None if the file is missing, or is some other program's."""
    stored = read_stamped(path, FORMAT, FORMAT_VERSION)
    if not stored:
        return None
    stored["data"] = {full_name: SetSummary(**entry) for full_name, entry in stored["data"].items()}
    stored["progress"] = Progress(**stored.get("progress", {}))
    keys = {known.name: _KEY_IN_FILE.get(known.name, known.name) for known in fields(Manifest)}
    return Manifest(**{name: stored[key] for name, key in keys.items() if key in stored})


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Replace the file at `path`. What is not set is left out."""
    entries = {
        _KEY_IN_FILE.get(key, key): value
        for key, value in asdict(manifest).items()
        if value is not None and value is not False
    }
    write_json(path, {"format": FORMAT, "format_version": manifest.format_version} | entries)
