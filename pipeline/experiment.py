"""What `train` and `evaluate` do, from a checked config to scores."""

import logging
from contextlib import nullcontext
from pathlib import Path

from pipeline.chainer import Chain, blaming
from pipeline.config.specs import Config
from pipeline.datasets import DataSet, load_sets
from pipeline.errors import UserError
from pipeline.hardware import Hardware
from pipeline.leakage import find_leakage
from pipeline.runs import starting
from pipeline.runs.folder import Run, default_run
from pipeline.runs.journal import Journal
from pipeline.runs.migration import as_trained
from pipeline.runs.recipe import scoring_recipe
from pipeline.runs.results import Results, write_results
from pipeline.runs.targets import is_trained_child, require_same_steps
from pipeline.scoring import Scores, examine, score_sets
from pipeline.training.fitting import Fitter

log = logging.getLogger(__name__)


def train(
    config: Config, run_dir: Path | None = None, resume: bool = False, overwrite: bool = False
) -> tuple[Run, Scores]:
    """Fetch, fit, train and save; then score the test sets with the model as it was saved."""
    if resume and overwrite:
        raise UserError("Choose one of resume and overwrite.")
    run = Run(run_dir) if run_dir else default_run(config)
    hardware = Hardware(config.train)
    journal = Journal(config, run, hardware)
    hardware.on_main(run.require_no_strangers)
    with run.locked() if hardware.is_main else nullcontext():
        hardware.on_main(lambda: starting.admit(config, run, resume, overwrite))
        kept = hardware.on_main(lambda: run.latest if resume and run.holds_work() else None)
        config = as_trained(config, kept)
        scored_with = scoring_recipe(config)  # now, since a file may change while it trains
        sets = load_sets(config)
        for data in sets:
            log.info("%s", data)
        _train_children(config, kept)  # after the data is read, so that its mistakes show at once
        sets, overlaps = find_leakage(config, sets, kept)
        for leak in overlaps:
            log.warning("%s", leak)
        machine = hardware.describe()
        work = hardware.on_main(lambda: starting.start(config, run, sets, resume, machine))
        if work and not work.exists():
            raise UserError(f"This node can't see {work.folder}. Train on a shared disk.")
        with journal:
            if work:
                device, precision = machine["device"], hardware.precision
                log.info("Training in %s on %s, %s.", run.folder, device, precision)
                facts = Fitter(Chain(config, hardware, None), sets, work, run, journal).fit()
                hardware.on_main(lambda: starting.finish(run, work, **facts))
                log.info("Saved the model in %s.", run.folder)
            else:
                log.info("The run in %s is already finished.", run.folder)
            chain = Chain(config, hardware, run)
            tests = {d.spec.name: examine(chain, d) for d in sets if d.spec.split == "test"}
            scores = {name: result.scores for name, result in tests.items()}
            if hardware.is_main:
                if not work:
                    starting.take_on_tests(config, run, sets, scored_with)
                journal.log_tests(scores)
                write_results(run, Results(tests, scored_with, overlaps))
    return run, scores


def evaluate(config: Config, run: Run | None, predictions: Path | None = None) -> Scores:
    """Score the test sets with the model of `run`."""
    if not config.sets("test"):
        raise UserError(f"'{config.name}' has no test set. Name one with --test FILE.")
    if not (config.metrics or predictions):
        raise UserError(f"'{config.name}' has no metrics. Add train.metrics to the config.")
    if predictions:
        predictions.mkdir(parents=True, exist_ok=True)
    sets = load_sets(config, "test")
    for data in sets:
        log.info("%s", data)
        if run and data.spec.held_out and data.sha256 != _trained_on(run, data):
            raise UserError(
                f"{data.spec.keys.source} has changed since training, so its fold would hold "
                "examples that were trained on. Restore the file, or pass --test FILE."
            )
    sets, overlaps = find_leakage(config, sets, run)
    for leak in overlaps:
        log.warning("%s", leak)
    return score_sets(Chain(config, Hardware(config.train), run), sets, predictions)


def _trained_on(run: Run, data: DataSet) -> str:
    return str(run.manifest["data"][data.spec.label]["sha256"])


def _train_children(config: Config, resumed: Run | None) -> None:
    """A run that is resumed goes on with its own copies."""
    for step in config.steps:
        if step.child and not step.keys.ref:
            with blaming(step):
                if resumed and (copy := Run(resumed.step_folder(step.id))).exists():
                    if not step.child.is_of_run:
                        require_same_steps(step.child, copy)
                elif not is_trained_child(step.child):
                    log.info("Training '%s' first, for the step %s.", step.child.name, step.id)
                    train(step.child, resume=True)
