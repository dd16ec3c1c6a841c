"""The Python API. A mistake raises UserError.

`overrides` maps `--set` keys to values, and `trust_code` is the command line's `--trust-code`.
"""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pipeline import experiment
from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.config.loading import Target
from pipeline.config.overrides import Overrides
from pipeline.contracts import Scores
from pipeline.runs.targets import load_config, open_target

__all__ = ["TrainedPipeline", "build_model", "evaluate_model", "train_model"]


def build_model(
    target: Target, overrides: Mapping[str, Any] | None = None, *, trust_code: bool = False
) -> TrainedPipeline:
    """The trained pipeline of a run folder, or of the config that stands for one."""
    return TrainedPipeline(*open_target(target, Overrides(overrides or {}, trust_code=trust_code)))


def train_model(
    config: Target,
    overrides: Mapping[str, Any] | None = None,
    *,
    run_dir: str | PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    trust_code: bool = False,
) -> TrainedPipeline:
    """Train a config and return the pipeline, with its test results in `scores`."""
    checked = load_config(config, Overrides(overrides or {}, trust_code=trust_code))
    run, scores = experiment.train(checked, Path(run_dir) if run_dir else None, resume, overwrite)
    return TrainedPipeline(checked, run, scores)


def evaluate_model(
    target: Target,
    overrides: Mapping[str, Any] | None = None,
    *,
    predictions: str | PathLike[str] | None = None,
    trust_code: bool = False,
) -> Scores:
    """`{set: {"examples": N, metric: value}}` for the test sets."""
    config, run = open_target(target, Overrides(overrides or {}, trust_code=trust_code))
    return experiment.evaluate(config, run, Path(predictions) if predictions else None)
