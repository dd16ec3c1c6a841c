"""Checkpoints: `step-N/` to resume from, and `best-N.safetensors` for early stopping.

Each appears under its name only when it is whole, and an old one goes only after that.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pipeline.contracts.damage import naming_damaged_files
from pipeline.contracts.weights import WEIGHTS_FILE, read_weights, weights
from pipeline.runs.files import atomic, remove
from pipeline.runs.manifest import Progress
from pipeline.training.optimizer import Optimizer

_OPTIMIZER_FILE, _PROGRESS_FILE = "optimizer.safetensors", "progress.json"


class Checkpoints:
    """The checkpoints of one model in one folder. They leave out the `pretrained` weights."""

    def __init__(
        self,
        folder: Path,
        model: nn.Module,
        optimizer: Optimizer,
        pretrained: Sequence[Tensor] = (),
    ) -> None:
        self._folder = folder
        self._model = model
        self._optimizer = optimizer
        self._left_out = {weight.data_ptr() for weight in pretrained}

    def save(self, progress: Progress) -> None:
        """Write a checkpoint, then delete the older ones."""
        folder = self._folder / f"step-{progress.step}"
        if folder != self._latest():
            with atomic(folder) as partial:
                partial.mkdir()
                save_file(self._weights(), partial / WEIGHTS_FILE)
                save_file(self._optimizer.state(), partial / _OPTIMIZER_FILE)
                (partial / _PROGRESS_FILE).write_text(json.dumps(asdict(progress)))
        self._prune(progress.best_step)

    def restore(self) -> Progress | None:
        """Load the latest checkpoint into the model and the optimizer, if there is one."""
        folder = self._latest()
        if folder is None:
            return None
        with naming_damaged_files(folder):
            read_weights(self._weights(), folder / WEIGHTS_FILE)
            self._optimizer.load_state(load_file(folder / _OPTIMIZER_FILE))
            return _progress(folder)

    def save_best(self, step: int) -> None:
        """Keep the present weights as the best so far."""
        with atomic(self._best(step)) as partial:
            save_file(self._weights(), partial)
        self._prune(step)

    def restore_best(self, step: int) -> None:
        """Load the weights that `save_best` kept."""
        with naming_damaged_files(self._folder):
            read_weights(self._weights(), self._best(step))

    def _weights(self) -> dict[str, Tensor]:
        every = weights(self._model).items()
        return {name: weight for name, weight in every if weight.data_ptr() not in self._left_out}

    def _best(self, step: int | None) -> Path:
        return self._folder / f"best-{step}.safetensors"

    def _latest(self) -> Path | None:
        whole = [p for p in self._folder.glob("step-*") if re.fullmatch(r"step-\d+", p.name)]
        return max(whole, key=lambda path: int(path.name.removeprefix("step-")), default=None)

    def _prune(self, best_step: int | None) -> None:
        keep = {self._best(best_step)}
        if latest := self._latest():  # a resumed run would need the best as of that checkpoint
            keep |= {latest, self._best(_progress(latest).best_step)}
        for path in set(self._folder.iterdir()) - keep:
            remove(path)


def _progress(folder: Path) -> Progress:
    return Progress(**json.loads((folder / _PROGRESS_FILE).read_text()))
