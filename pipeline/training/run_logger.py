"""The numbers of a run as they come: to its metrics file, and to the config's trackers."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from accelerate.utils import patch_environment

from pipeline.config.specs import Config
from pipeline.errors import UserError
from pipeline.hardware import Hardware
from pipeline.runs.folder import TRACKERS, Run


class RunLogger:
    """Use it in `with`, once the run has started. Only the main process writes."""

    def __init__(self, config: Config, run: Run, hardware: Hardware) -> None:
        self._config, self._run, self._hardware = config, run, hardware
        self._trackers: Accelerator | None = None
        self._environment = ExitStack()
        # accelerate would pass over a missing one in silence.
        for name in set(config.train.trackers) - set(map(str, get_available_trackers())):
            raise UserError(f"train.trackers: '{name}' is not installed. Run: pip install {name}")

    def __enter__(self) -> Self:
        if self._config.train.trackers and self._hardware.is_main:
            manifest, folder = self._run.latest.manifest, self._run.folder.resolve()
            files = folder / TRACKERS / manifest.started.replace(":", "-")
            files.mkdir(parents=True, exist_ok=True)
            self._environment.enter_context(patch_environment(**_tracker_environment(files)))
            self._trackers = Accelerator(
                cpu=self._hardware.is_cpu,
                mixed_precision="no",
                log_with=list(self._config.train.trackers),
                project_dir=files,
            )
            settings = {key: str(value) for key, value in manifest.training_settings.items()}
            options = {
                "mlflow": {"run_name": folder.name},
                "wandb": {"name": folder.name, "dir": os.environ.get("WANDB_DIR", str(files))},
            }
            self._trackers.init_trackers(folder.parent.name, settings, options)
        return self

    def __exit__(self, *_: object) -> None:
        for tracker in self._trackers.trackers if self._trackers else ():
            tracker.finish()  # `end_training` would also end the process group
        self._environment.close()

    def log(self, split: str, step: int, values: Mapping[str, float], set_name: str = "") -> None:
        """Note the numbers of one training report, or of one set."""
        if not self._hardware.is_main:
            return
        where = {"split": split, "set": set_name} if set_name else {"split": split}
        self._run.latest.log(where | {"step": step} | dict(values))
        if self._trackers:
            tagged = {"/".join([*where.values(), name]): value for name, value in values.items()}
            self._trackers.log(tagged, step)

    def log_tests(self, scores: Mapping[str, Mapping[str, float]]) -> None:
        """Note the test scores of the finished run, in place of any that it had."""
        step = self._run.manifest.progress.step
        self._run.drop_lines(lambda line: (line["split"], line["step"]) == ("test", step))
        for name, values in scores.items():
            self.log("test", step, values, name)


def _tracker_environment(folder: Path) -> dict[str, str]:
    """MLflow would write into the working folder. What the user has set goes first."""
    ours = {"MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}"}
    ours |= {"WANDB_ERROR_REPORTING": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    return {name: value for name, value in ours.items() if name not in os.environ}
