"""What `train` and `evaluate` do, from a checked config to scores.

Under `torchrun` every process runs this code. `hardware.on_main` marks what only one of them does.
"""

import logging
from contextlib import nullcontext
from pathlib import Path

from pipeline.chain.chainer import Chain, blaming
from pipeline.config.specs import Config
from pipeline.contracts import Scores
from pipeline.data.dataset import DataSet
from pipeline.data.leakage import Leakage, find_leakage, seen_checksums
from pipeline.data.sets import load_sets
from pipeline.errors import UserError
from pipeline.evaluation.results import Results, write_results
from pipeline.evaluation.scoring import (
    beside_scores_without_int8,
    score_after_training,
    score_for_evaluate,
)
from pipeline.hardware import Hardware
from pipeline.runs import lifecycle
from pipeline.runs.comparison import Change, compare
from pipeline.runs.folder import Run, default_run
from pipeline.runs.migration import with_defaults_of_run
from pipeline.runs.recipe import recipe_of
from pipeline.runs.targets import is_trained_child, require_same_chain
from pipeline.training.fitting import Fitter
from pipeline.training.run_logger import RunLogger

log = logging.getLogger(__name__)


def train(
    config: Config, run_dir: Path | None = None, resume: bool = False, overwrite: bool = False
) -> tuple[Run, Scores]:
    """Train `config` into a run, and score its test sets with the model as it was saved."""
    # 1. Check that the folder may be used.
    if resume and overwrite:
        raise UserError("Choose one of resume and overwrite.")
    run, hardware = Run(run_dir) if run_dir else default_run(config), Hardware(config.train)
    run_logger = RunLogger(config, run, hardware)
    for_scoring = hardware.for_inference(config.inference)
    hardware.on_main(run.require_no_strangers)
    with run.locked() if hardware.is_main else nullcontext():
        resumed = hardware.on_main(lambda: lifecycle.admit(config, run, resume, overwrite))
        config = with_defaults_of_run(config, resumed)

        # 2. Load the data.
        sets = _load_and_log(config)
        summaries = {data.spec.full_name: data.summary() for data in sets}

        # 3. Compare the config with the run that it resumes.
        verdict = hardware.on_main(lambda: compare(config, resumed, summaries) if resumed else None)
        if verdict:
            lifecycle.require_resumable(verdict, run)
        change = verdict.change if verdict else Change.NONE
        is_finished = resumed is not None and resumed.is_finished()
        needs_training = not is_finished or change == Change.LONGER_TRAINING

        # 4. Fit and save whatever is not trained yet, the children first.
        _train_children(config, resumed)
        leakage, work = _find_and_log_leakage(config, sets, resumed), None
        if needs_training:
            seen, machine = seen_checksums(sets), hardware.describe()
            work = hardware.on_main(
                lambda: lifecycle.start(config, run, resumed, summaries, seen, machine)
            )
        with run_logger:
            if work:
                log.info("Training in %s on %s.", run.folder, hardware)
                Fitter(
                    Chain(config, None, hardware), leakage.marked_sets, work, run, run_logger
                ).fit()
                hardware.on_main(lambda: lifecycle.finish(run, work))
                log.info("Saved the model in %s.", run.folder)
            else:
                log.info("The run in %s is already finished.", run.folder)

            # 5. Score the saved model.
            chain = Chain(config, run, for_scoring)
            tests = [data for data in leakage.marked_sets if data.spec.split == "test"]
            results = {data.spec.name: score_after_training(chain, data) for data in tests}
            scores = {name: result.scores for name, result in results.items()}
            if hardware.is_main:
                if change == Change.SCORING:
                    lifecycle.record_new_tests(config, run, summaries)
                run_logger.log_tests(scores)
                write_results(run, Results(results, recipe_of(config).scoring, leakage.warnings))
    return run, scores


def evaluate(config: Config, run: Run | None, predictions: Path | None = None) -> Scores:
    """Score the test sets with the model of `run`, and write its outputs into `predictions`."""
    if not config.sets("test"):
        raise UserError(f"'{config.name}' has no test set. Name one with --test FILE.")
    if not (config.metrics or predictions):
        raise UserError(f"'{config.name}' has no metrics. Add train.metrics to the config.")
    if predictions:
        predictions.mkdir(parents=True, exist_ok=True)
    sets = _load_and_log(config, "test", run=run)
    for fold in (data for data in sets if data.spec.held_out):
        if run and fold.sha256 != run.manifest.data[fold.spec.full_name].sha256:
            raise UserError(
                f"{fold.spec.keys.source} has changed since training, so its fold would hold "
                "examples that were trained on. Restore the file, or pass --test FILE."
            )
    leakage = _find_and_log_leakage(config, sets, run)
    hardware = Hardware(config.train)
    chain = Chain(config, run, hardware.for_inference(config.inference))
    scores = score_for_evaluate(chain, leakage.marked_sets, predictions)
    if chain.hardware.in_int8:
        return beside_scores_without_int8(scores, Chain(config, run, hardware), leakage.marked_sets)
    return scores


def _load_and_log(config: Config, *splits: str, run: Run | None = None) -> list[DataSet]:
    sets = load_sets(config, *splits, run=run)
    for data in sets:
        log.info("%s", data)
    return sets


def _find_and_log_leakage(config: Config, sets: list[DataSet], run: Run | None) -> Leakage:
    leakage = find_leakage(config, sets, run)
    for warning in leakage.warnings:
        log.warning("%s", warning)
    return leakage


def _train_children(config: Config, resumed: Run | None) -> None:
    """A run that is resumed goes on with its own copies of its children."""
    for step in config.steps:
        if step.child and not step.keys.ref:
            with blaming(step):
                if resumed and (copy := Run(resumed.step_folder(step.id))).exists():
                    require_same_chain(step.child, copy)
                elif not is_trained_child(step.child):
                    log.info("Training '%s' first, for the step %s.", step.child.name, step.id)
                    train(step.child, resume=True)
