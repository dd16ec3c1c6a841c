"""What is left to do of a sweep, and how much disk that takes."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pipeline.config import wiring
from pipeline.config.signatures import is_component, parameters
from pipeline.config.specs import Config, Part, Ref
from pipeline.config.variables import escaped
from pipeline.errors import UserError
from pipeline.runs.comparison import Change, compare
from pipeline.runs.files import write_json
from pipeline.runs.folder import Run, default_run
from pipeline.runs.targets import encoder_folder, is_trained_child
from pipeline.studies.sweep_file import Keep

log = logging.getLogger(__name__)

State = Literal["new", "to resume", "to score", "changed", "finished"]

# Two checkpoints with AdamW's moments exist while the second is written.
_CHECKPOINT_COPIES, _BEST_COPIES = 6, 3


@dataclass(frozen=True)
class Job:
    """One config to train in one folder. `changes` tell how it differs from what is there."""

    name: str
    config: Config
    run: Run
    state: State
    changes: Sequence[str] = ()

    def log(self, sweep: Path) -> Path:
        """Where its output goes in the sweep's folder."""
        return sweep / "logs" / f"{self.name}.log"

    def write_config(self, sweep: Path) -> Path:
        """Write its resolved config into the sweep's folder, and return the file."""
        path = sweep.resolve() / "configs" / f"{self.name}.json"
        write_json(path, escaped(self.config.dump()))
        return path


class DiskNeed(NamedTuple):
    """Bytes that will stay, and bytes that one trial takes beyond those while it trains."""

    kept: int
    passing: int


def plan(name: str, config: Config, run: Run) -> Job:
    """Compare a trial with its folder. More epochs are a change: resuming would not equal them."""
    run.require_no_strangers()
    latest = run.successor if run.successor.holds_work() else run
    job = Job(name, config, run, "new")
    if not latest.holds_work():
        return job
    change, reasons = compare(config, latest)
    if change > Change.SCORING:
        return replace(job, state="changed", changes=reasons)
    if latest.manifest.continues:
        reasons = ["it was continued by hand, which does not equal one training"]
        return replace(job, state="changed", changes=reasons)
    if latest != run or not run.is_finished():
        return replace(job, state="to resume")
    if change == Change.NONE:
        return replace(job, state="finished")
    return replace(job, state="to score" if run.has_model() else "changed", changes=reasons)


def children(configs: Iterable[Config]) -> list[Job]:
    """The `config_path` children that are still to train, each once, and after its own."""
    found: dict[Path, Config] = {}
    for child in (child for config in configs for child in config.descendants()):
        folder = default_run(child).folder
        if found.setdefault(folder, child).path != child.path:
            raise UserError(
                f"{found[folder].path} and {child.path} would share {folder}. Rename one."
            )
    untrained = [child for child in found.values() if not is_trained_child(child)]
    return [Job(child.name, child, default_run(child), "to resume") for child in untrained]


def disk_need(jobs: Sequence[Job], keep: Keep) -> DiskNeed:
    """From what the components say of themselves, or else from the trials that are finished."""
    known: dict[str, int] = {}
    finished = [_folder_bytes(job.run.folder / "model") for job in jobs if job.run.has_model()]
    to_train = [job for job in jobs if job.state not in ("finished", "to score")]
    sizes = [_model_bytes(job.config, known) or max(finished, default=0) for job in to_train]
    passing = [
        size * (1 + _CHECKPOINT_COPIES + (_BEST_COPIES if job.config.train.patience else 0))
        for job, size in zip(to_train, sizes, strict=True)
    ]
    contests = {(job.config.fold, *(s.name for s in job.config.sets("valid"))) for job in to_train}
    kept = {"all": sum(sizes), "best": max(sizes, default=0) * len(contests), "none": 0}[keep]
    return DiskNeed(kept, max(passing, default=0))


def require_validation(jobs: Iterable[Job]) -> None:
    """`keep: best` needs something other than the test sets to choose by."""
    for job in jobs:
        if not wiring.selection_sets(job.config):
            raise UserError(
                f"keep: best chooses by validation, and the trial {job.name} has no valid set that "
                "its first metric scores. Add data.valid or data.holdout, or keep all."
            )


def _model_bytes(config: Config, known: dict[str, int]) -> int:
    steps = [step for step in config.steps if not step.keys.ref]
    return sum(
        _model_bytes(step.child, known) if step.child else _saved_bytes(step.part, known)
        for step in steps
    )


def _saved_bytes(value: Any, known: dict[str, int]) -> int:
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return sum(_saved_bytes(item, known) for item in items)
    if not (isinstance(value, Part) and is_component(value.factory)):
        return 0
    settings = _with_original_models(value)
    if _starts_from_a_child(value):  # which may not be trained yet
        return 0
    key = repr((value.name, settings))
    if key not in known:
        known[key] = _saved_bytes(settings, known)
        try:
            known[key] += value.factory.saved_bytes(settings)
        except UserError as error:  # the machines that will train may reach what this one can't
            log.warning("%s Its trials may fail, and the disk estimate leaves it out.", error)
    return known[key]


def _starts_from_a_child(part: Part) -> bool:
    models = (key for key, parameter in parameters(part.factory).items() if parameter.is_pretrained)
    return any(isinstance(part.settings[key], Ref) for key in models)


def _with_original_models(part: Part) -> dict[str, Any]:
    """A derived model counts as the one it is made from, so that planning need not make it."""
    settings = dict(part.settings)
    for key, parameter in parameters(part.factory).items():
        if parameter.is_pretrained and isinstance(settings[key], str):
            with suppress(UserError):  # a run without an encoder will fail its trials
                settings[key] = encoder_folder(settings[key])
        elif parameter.is_pretrained and isinstance(derived := settings[key], Part):
            inner = _with_original_models(derived)
            names = [inner[k] for k, p in parameters(derived.factory).items() if p.is_pretrained]
            settings[key] = names[0] if names else None
    return settings


def _folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
