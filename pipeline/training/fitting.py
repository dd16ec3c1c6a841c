"""Fitting, training and saving a config's steps, in their order."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pipeline.chain.chainer import Chain, Flow, blaming, inference_mode
from pipeline.config import wiring
from pipeline.config.specs import SetSpec, Step
from pipeline.contracts import Calibrates, Scores
from pipeline.contracts.damage import naming_damaged_files
from pipeline.contracts.neural import Model
from pipeline.data.dataset import DataSet
from pipeline.errors import UserError
from pipeline.evaluation.caveats import count_unknown_labels
from pipeline.evaluation.formatting import number
from pipeline.evaluation.results import validation_facts
from pipeline.evaluation.scoring import require_usable_inputs, score_validation
from pipeline.progress import showing_time
from pipeline.runs.comparison import has_same_step_settings
from pipeline.runs.files import atomic, copy_folder
from pipeline.runs.folder import Run
from pipeline.runs.manifest import Progress
from pipeline.training.batches import Examples
from pipeline.training.low_memory import saving_memory
from pipeline.training.run_logger import RunLogger
from pipeline.training.trainer import Trainer
from pipeline.training.updates import seed_everything

log = logging.getLogger(__name__)


LEAST_DECIDING_EXAMPLES = 5


class Fitter:
    """Fills `work` with the chain's trained steps. `run` may hold a finished model meanwhile."""

    def __init__(
        self, chain: Chain, sets: list[DataSet], work: Run, run: Run, run_logger: RunLogger
    ) -> None:
        self._chain, self._config, self._hardware = chain, chain.config, chain.hardware
        self._work, self._run, self._run_logger = work, run, run_logger
        if not work.exists():
            raise UserError(f"This node can't see {work.folder}. Train on a shared disk.")
        self._origin = run if work.manifest.continues else None
        self._sets = {data.spec.full_name: data for data in sets if data.spec.split != "test"}
        self._tests = [data for data in sets if data.spec.split == "test"]
        self._flows = {
            full_name: Flow(chain, data.columns()) for full_name, data in self._sets.items()
        }
        self._progress, self._validation = Progress(), dict[str, dict[str, Any]]()
        self._provenance = (self._origin or work).manifest.models
        self._calibrated_at: int | None = None

    def fit(self) -> None:
        """Train and save every step, and note in the manifest how that went."""
        self._require_useful_holdout()
        trained_now = False
        for step in self._config.steps:
            if step.keys.ref:
                continue
            seed_everything(self._config.train.seed, step.id)
            if step.kind == "model" and wiring.learning_sets(self._config, step):
                self._train(step)
                self._save(step)
                trained_now = True
            elif trained_now and step.kind == "estimator":
                self._fit_and_share(step)
            else:
                self._prepare(step)
        if not trained_now:
            self._score_validation(step=0)
        self._hardware.on_main(
            lambda: self._work.update_manifest(
                progress=self._progress, validation=self._validation, models=self._provenance
            )
        )

    def _prepare(self, step: Step) -> None:
        """A step that doesn't depend on this training. A resumed run keeps what it saved."""
        if self._hardware.on_main(lambda: self._keep_saved(step)):
            self._chain.build(step, self._work.step_folder(step.id))
        elif step.kind == "estimator":
            self._fit_and_share(step)
        else:
            self._chain.component(step.id)
            stale = [key for key in self._provenance if key.partition(".")[0] == step.id]
            self._provenance = {k: v for k, v in self._provenance.items() if k not in stale}
            self._save(step)

    def _keep_saved(self, step: Step) -> bool:
        if not (step.child or self._work.manifest.is_used_in_training(step.id)):
            return False  # it may have been edited since
        folder = self._work.step_folder(step.id)
        if self._origin and not folder.is_dir():
            copy_folder(self._origin.step_folder(step.id), folder)
        return folder.is_dir()

    def _fit_and_share(self, step: Step) -> None:
        """One process fits and the others load, since a fit need not be deterministic."""
        columns = self._fit_columns(step)

        def fit() -> None:
            estimator = self._chain.build(step).component
            with blaming(step), showing_time(f"fitting {step.id}"):
                earlier = self._run.step_folder(step.id)
                is_there = self._run != self._work and earlier.is_dir()
                if is_there and has_same_step_settings(step, self._run, self._work):
                    with naming_damaged_files(earlier):
                        estimator.reuse(earlier)
                estimator.fit(*columns)
            self._calibrate(step)
            self._work.update_manifest(fitted=step.id)

        self._hardware.on_main(fit)
        self._save(step)
        if not self._hardware.is_main:
            self._chain.build(step, self._work.step_folder(step.id))
        self._forget(step)

    def _fit_columns(self, step: Step) -> list[list[Any]]:
        sets = wiring.learning_sets(self._config, step)
        if not sets:
            raise UserError(f"{step.place}: there is no set to fit it on. Add one to `data`.")
        return _joined(
            [self._flows[spec.full_name].columns(step.keys.fit_on, step) for spec in sets]
        )

    def _train(self, step: Step) -> None:
        start, saved = Progress(), None
        if self._origin:
            log.info("Continuing from the finished model, with a new optimizer state.")
            logged_bytes = self._origin.metrics_file.stat().st_size
            start = replace(self._origin.manifest.progress, metrics_bytes=logged_bytes)
            saved = self._origin.step_folder(step.id)
        built = self._chain.build(step, saved)
        model = built.component
        self._require_usable_inputs()
        sets = [self._examples(step, spec) for spec in wiring.learning_sets(self._config, step)]
        model.input_count = len(step.keys.in_)
        with blaming(step):
            with self._hardware.autocast():  # it may run a frozen network
                model.survey(*_joined([examples.columns for examples in sets]))
            if saved:  # it may have made its layers anew
                built.load(saved)
        model.to(self._hardware.device)
        for data in self._tests:  # now, and not after hours of training
            count_unknown_labels(self._chain, data, [step.id])
        settings = self._config.train
        with blaming(step), saving_memory(model, settings) as low_rank:
            self._progress = Trainer(
                model,
                sets,
                settings,
                self._hardware,
                self._work,
                self._run_logger,
                self._validate,
                low_rank,
            ).train(start)
        if self._calibrated_at != (self._progress.best_step or self._progress.step):
            self._calibrate(step)  # checkpoints hold the weights alone
        self._forget(step)

    def _require_usable_inputs(self) -> None:
        for data in (*self._sets.values(), *self._tests):
            flow = self._flows.get(data.spec.full_name) or Flow(self._chain, data.columns())
            require_usable_inputs(data, flow)

    def _require_useful_holdout(self) -> None:
        """A default holdout that chooses the weights, or fits a threshold, must not be tiny."""
        config = self._config
        held_out = {spec.full_name for spec in wiring.deciding_sets(config) if spec.held_out}
        count = sum(len(self._sets[full_name].records) for full_name in held_out)
        if config.holdout in (None, "spare") and 0 < count < LEAST_DECIDING_EXAMPLES:
            raise UserError(
                f"Early stopping or a threshold would rest on {count} held-out examples, and the "
                f"least is {LEAST_DECIDING_EXAMPLES}. Add data, name a valid set, or choose the "
                "share yourself with data.holdout."
            )

    def _examples(self, step: Step, spec: SetSpec) -> Examples:
        names = wiring.learning_columns(self._config, step, spec)
        given = dict(zip(names, self._flows[spec.full_name].columns(names, step), strict=True))
        absent = [None] * len(self._sets[spec.full_name].records)
        columns = [given.get(name, absent) for name in step.learns_from]
        return Examples(spec.full_name, columns, spec.keys.weight)

    def _validate(self, progress: Progress) -> float | None:
        config, model = self._config, self._config.model_step
        assert model is not None
        self._forget(model)
        self._calibrate(model)
        self._calibrated_at = progress.step
        for step in config.steps[config.steps.index(model) :]:
            if step.kind == "estimator":  # a threshold suits only the weights it was fitted to
                self._chain.build(step).component.fit(*self._fit_columns(step))
                self._calibrate(step)
        scores = self._score_validation(progress.step)
        return self._hardware.on_main(lambda: wiring.selection_score(config, scores))

    def _calibrate(self, step: Step) -> None:
        component, config = self._chain.built[step.id].component, self._config
        valid = (data.spec for data in self._sets.values() if data.spec.split == "valid")
        sets = [spec for spec in valid if wiring.can_give(config, spec, step.learns_from, step)]
        if sets and isinstance(component, Calibrates):
            by_set = [self._flows[spec.full_name].columns(step.learns_from, step) for spec in sets]
            inference = inference_mode(component) if isinstance(component, Model) else nullcontext()
            with blaming(step), inference:
                component.calibrate(*_joined(by_set))

    def _score_validation(self, step: int) -> Scores:
        results = {
            data.spec.name: score_validation(self._config, data, self._flows[full_name])
            for full_name, data in self._sets.items()
            if data.spec.split == "valid"
        }
        self._validation = validation_facts(results)
        scores = {name: result.scores for name, result in results.items()}
        for name, values in scores.items():
            shown = ", ".join(f"{key} {number(value)}" for key, value in values.items())
            log.info("Step %d, valid.%s: %s", step, name, shown)
            self._run_logger.log("valid", step, values, name)
        return scores

    def _forget(self, step: Step) -> None:
        for flow in self._flows.values():
            flow.forget(step)
        for later in self._config.steps[self._config.steps.index(step) + 1 :]:
            if later.part and later.part.refs():  # it may hold a component that is now replaced
                self._chain.built.pop(later.id, None)

    def _save(self, step: Step) -> None:
        def save() -> None:
            built = self._chain.built[step.id]
            with atomic(self._work.step_folder(step.id)) as partial:
                built.save(partial)
            self._provenance = dict(built.provenance(step.id)) | self._provenance
            self._work.update_manifest(models=self._provenance)

        self._hardware.on_main(save)


def _joined(by_set: list[list[list[Any]]]) -> list[list[Any]]:
    """The columns of several sets, end to end."""
    return [[row for part in parts for row in part] for parts in zip(*by_set, strict=True)]
