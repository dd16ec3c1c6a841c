"""`train` and `evaluate`."""

import logging
from argparse import Namespace
from collections.abc import Mapping
from typing import TextIO

from pydantic_core import to_json

from pipeline import experiment
from pipeline.cli.options import overrides
from pipeline.evaluation.formatting import number, table
from pipeline.hardware import destroy_process_group
from pipeline.progress import is_main_process
from pipeline.runs.folder import newest_run
from pipeline.runs.targets import load_config, open_target

log = logging.getLogger(__name__)


def train(arguments: Namespace, results: TextIO) -> None:
    """Train a config and print its test scores."""
    config = load_config(arguments.target, overrides(arguments))
    run, scores = experiment.train(config, arguments.run_dir, arguments.resume, arguments.overwrite)
    if not scores:
        log.info(
            "No test set. Score one with: python -m pipeline evaluate %s --test FILE", run.folder
        )
    _print_scores(scores, arguments.json, results)
    destroy_process_group()


def evaluate(arguments: Namespace, results: TextIO) -> None:
    """Print the test scores of a trained model."""
    target = arguments.target
    if target is None:
        target = newest_run().folder
        log.info("Evaluating the newest run, %s.", target)
    config, run = open_target(target, overrides(arguments, splits_to_read=["test"]))
    _print_scores(experiment.evaluate(config, run, arguments.predictions), arguments.json, results)
    destroy_process_group()


def _print_scores(
    scores: Mapping[str, Mapping[str, float]], as_json: bool, results: TextIO
) -> None:
    if not is_main_process():
        return
    if as_json:
        print(to_json(scores, inf_nan_mode="null").decode(), file=results)
    elif scores:
        names = list(dict.fromkeys(name for values in scores.values() for name in values))
        rows = [[name, *(number(values.get(name)) for values in scores.values())] for name in names]
        print(table([["test set", *scores], *rows], left_aligned=1), file=results)
