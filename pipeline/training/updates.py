"""One update of the weights from one batch, however many passes and processes share it."""

import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from accelerate.utils import set_seed
from torch import Tensor

from pipeline.config.sections import TrainSettings
from pipeline.contracts.neural import Model
from pipeline.hardware import Hardware
from pipeline.training.batches import passes
from pipeline.training.optimizer import Optimizer
from pipeline.training.schedules import FreezeSchedule, rate_factors


def seed_everything(*keys: object) -> None:
    """Seed Python, NumPy and torch from `keys`."""
    set_seed(zlib.crc32(repr(keys).encode()))


class Updater:
    """Gives every item of a batch's loss the same weight. It never waits for a GPU."""

    def __init__(
        self,
        model: Model,
        settings: TrainSettings,
        hardware: Hardware,
        adapters: Sequence[Tensor] = (),
    ) -> None:
        self._model = model.train()
        self._settings = settings
        self._hardware = hardware
        self.freeze_schedule = FreezeSchedule(model, settings)
        self.optimizer = Optimizer(
            model, settings, hardware, rate_factors(model, settings, adapters)
        )
        self._parallel = hardware.parallel(model)

    def update(self, batch: list[Any], learning_rate: float) -> Tensor:
        """Train on the global `batch`. Returns its summed loss and what that is a sum over."""
        hardware, settings = self._hardware, self._settings
        share = hardware.share(batch)
        # A process without instances still has to join the exchange of gradients.
        cuts = passes(
            share or batch[:1], self._model.size, settings.batch_size, hardware.max_tokens
        )
        weight = 1.0 if share else 0.0
        sums = torch.zeros(2, device=hardware.device)
        if not self._model.training:  # after a validation
            self._model.train()
        for cut in cuts:
            is_last = cut is cuts[-1]
            with nullcontext() if is_last else hardware.accelerator.no_sync(self._parallel):
                with hardware.autocast():
                    total, items = self._parallel(cut)
                # The true divisor is known only at the end. This one keeps fp16 in range.
                self.optimizer.backward(total * (weight * hardware.processes / len(batch)))
            sums[0] += total.detach() * weight
            sums[1] += items * weight
        sums = hardware.sum(sums)
        self.optimizer.step(learning_rate, gradient_scale=len(batch) / sums[1].clamp(min=1))
        return sums
