"""The gradient loop that trains every Model."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import torch

from pipeline.config.sections import TrainSettings
from pipeline.contracts import LowRank
from pipeline.contracts.neural import Model
from pipeline.errors import Interrupted, UserError
from pipeline.hardware import Hardware
from pipeline.progress import progress_bar
from pipeline.runs.folder import Run
from pipeline.runs.manifest import Progress
from pipeline.training.batches import Examples, make_epoch, sampled
from pipeline.training.checkpoints import Checkpoints
from pipeline.training.run_logger import RunLogger
from pipeline.training.schedules import learning_rate
from pipeline.training.signals import StopRequest
from pipeline.training.updates import Updater, seed_everything

log = logging.getLogger(__name__)

REPORT_EVERY = 20
CHECKPOINT_SECONDS = 600

Validate = Callable[[Progress], float | None]
"""Scores and logs the validation sets. Returns the number that chooses the model, higher better."""


class Trainer:
    """Trains `model` on `sets`, keeping its checkpoints and its metrics in `run`."""

    def __init__(
        self,
        model: Model,
        sets: Sequence[Examples],
        settings: TrainSettings,
        hardware: Hardware,
        run: Run,
        run_logger: RunLogger,
        validate: Validate,
        low_rank: LowRank,
    ) -> None:
        self._model, self._settings = model, settings
        self._sets = sampled(sets, settings.sampling)
        self._hardware, self._run, self._score = hardware, run, validate
        self._run_logger = run_logger
        self._updater = Updater(model, settings, hardware, low_rank.adapters)
        self._checkpoints = Checkpoints(
            run.checkpoints, model, self._updater.optimizer, low_rank.frozen
        )
        self._progress = Progress()
        self._total_steps = 0
        self._loss_sums = torch.zeros(2, device=hardware.device)
        self._learning_rate = 0.0
        self._saved_at = time.monotonic()
        self._stop = StopRequest()

    def train(self, start: Progress) -> Progress:
        """Train from the latest checkpoint, or else from `start`. Leaves the chosen weights."""
        progress = self._begin(start)
        with self._stop, progress_bar("training", 0, "steps", progress.step) as bar:
            self._validate_if_due()  # the checkpoint may be from just ahead of a validation
            for batch, ends_epoch in self._batches():
                self._step(batch, ends_epoch)
                if self._is_due(REPORT_EVERY):
                    bar.set_postfix(loss=self._report(), refresh=False)
                bar.total = self._total_steps
                bar.update()
                self._checkpoint_if_due()
                self._validate_if_due()
        self._model.eval()
        log.info(
            "Trained %d steps in %s.", progress.step, timedelta(seconds=round(progress.seconds))
        )
        if progress.best_step and progress.best_step != progress.step:
            log.info("Keeping the weights of step %d, the best on validation.", progress.best_step)
            self._checkpoints.restore_best(progress.best_step)
        return progress

    def _step(self, batch: list[Any], ends_epoch: bool) -> None:
        progress, began = self._progress, time.monotonic()
        seed_everything(self._settings.seed, progress.step, self._hardware.rank)
        self._learning_rate = learning_rate(self._settings, progress.step, self._total_steps)
        self._updater.freeze_schedule.prepare(progress.step)
        self._loss_sums += self._updater.update(batch, self._learning_rate)
        progress.step += 1
        progress.steps_in_epoch = 0 if ends_epoch else progress.steps_in_epoch + 1
        progress.epoch += ends_epoch
        progress.seconds += time.monotonic() - began

    def _begin(self, start: Progress) -> Progress:
        restored = self._checkpoints.restore()
        progress = self._progress = restored or start
        if restored:
            log.info("Resuming from step %d.", progress.step)
        elif progress.best_step is not None:  # the model of a finished run is its best
            self._hardware.on_main(lambda: self._checkpoints.save_best(progress.best_step or 0))
        self._hardware.on_main(lambda: self._run.truncate_log(progress.metrics_bytes))
        return progress

    def _batches(self) -> Iterator[tuple[list[Any], bool]]:
        """The remaining batches, each with whether it ends its epoch."""
        settings, progress = self._settings, self._progress
        size = settings.batch_size * settings.accumulation
        while not self._is_done():
            instances = self._instances()
            steps = math.ceil(len(instances) / size)
            # A checkpoint of format 1 may lie past the end of an epoch that has lost repeats.
            progress.steps_in_epoch = min(progress.steps_in_epoch, steps - 1)
            # Epochs may differ in length, so the schedule's end is estimated anew in each.
            epochs_left = (settings.epochs or math.inf) - progress.epoch
            end = progress.step - progress.steps_in_epoch + steps * epochs_left
            self._total_steps = int(min(end, settings.max_steps or math.inf))
            for index in range(progress.steps_in_epoch, steps):
                yield instances[index * size : (index + 1) * size], index == steps - 1
                if self._is_done():
                    return

    def _instances(self) -> list[Any]:
        progress = self._progress
        epoch = make_epoch(self._model, self._sets, self._settings.seed, progress.epoch)
        if not epoch.instances:
            names = ", ".join(examples.full_name for examples in self._sets)
            raise UserError(f"No example of {names} can be trained on. Look with `check --data`.")
        if progress.step == 0:
            progress.left_out = epoch.left_out
            for label, count in epoch.left_out.items():
                if count:
                    log.warning("%s: %d examples have no usable label; left out.", label, count)
        return epoch.instances

    def _is_done(self) -> bool:
        settings, progress = self._settings, self._progress
        return (
            progress.epoch >= (settings.epochs or math.inf)
            or progress.step >= (settings.max_steps or math.inf)
            or progress.validations_since_best >= (settings.patience or math.inf)
        )

    def _is_due(self, interval: int | None) -> bool:
        return bool(interval and self._progress.step % interval == 0)

    def _report(self) -> float | None:
        """Log the mean loss since the last report. Here the host waits for the device."""
        total, items = self._loss_sums.tolist()
        self._loss_sums.zero_()
        if not math.isfinite(total):
            raise self._diverged()
        if not items:
            return None
        loss: float = total / items
        self._run_logger.log(
            "train", self._progress.step, {"loss": loss, "learning_rate": self._learning_rate}
        )
        return loss

    def _validate_if_due(self) -> None:
        progress, every = self._progress, self._settings.validate_every
        is_due = self._is_due(every) if every else progress.steps_in_epoch == 0
        if progress.step == progress.validated_step or not (is_due or self._is_done()):
            return
        self._report()
        self._require_finite_weights()
        score = None
        # Several processes exchange their predictions, so none of them may leave early.
        is_alone = self._hardware.processes == 1
        with self._stop.abandoning(allowed=is_alone):
            score = self._score(progress)
        if is_alone and self._stop.number:
            self._checkpoint_if_due()  # and stop, with this validation still to do
        progress.validated_step = progress.step
        if self._settings.patience:
            self._note_score(score)

    def _note_score(self, score: float | None) -> None:
        progress = self._progress
        if score is None:
            raise UserError(
                "early stopping needs the first metric, which is not defined on the validation "
                "data. Give that data labels, or remove train.patience."
            )
        if score > (-math.inf if progress.best_score is None else progress.best_score):  # not NaN
            self._hardware.on_main(lambda: self._checkpoints.save_best(progress.step))
            progress.best_step, progress.best_score = progress.step, score
            progress.validations_since_best = 0
        else:
            progress.validations_since_best += 1

    def _checkpoint_if_due(self) -> None:
        hardware, every = self._hardware, self._settings.checkpoint_every
        signal_number = self._stop.number
        is_late = not every and time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        if hardware.processes > 1:
            # Clocks and signals differ between processes. To agree makes a GPU wait: do it rarely.
            can_agree = hardware.is_cpu or self._is_due(REPORT_EVERY)
            votes = hardware.gather([(signal_number, is_late)]) if can_agree else [(0, False)]
            signal_number, is_late = max(votes)
        if not (signal_number or is_late or self._is_due(every)):
            return
        self._report()
        self._require_finite_weights()
        hardware.on_main(self._save_checkpoint)
        self._saved_at = time.monotonic()
        if signal_number:
            message = f"Saved step {self._progress.step}. Run the same command with --resume."
            raise Interrupted(message, signal_number)

    def _save_checkpoint(self) -> None:
        self._progress.metrics_bytes = self._run.metrics_file.stat().st_size
        self._checkpoints.save(self._progress)

    def _require_finite_weights(self) -> None:
        if not torch.stack([p.detach().sum() for p in self._model.parameters()]).isfinite().all():
            raise self._diverged()

    def _diverged(self) -> UserError:
        return UserError(
            f"Training diverged: by step {self._progress.step} the loss or the weights were NaN or "
            f"infinite. Nothing of it was saved; any checkpoint in {self._run.checkpoints} is from "
            "before. Lower train.learning_rate or set train.precision=fp32, then --overwrite."
        )
