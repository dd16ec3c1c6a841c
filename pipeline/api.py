"""The Python API. A mistake raises UserError.

`overrides` maps `--set` keys to values. Each other argument is the option of its name.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.config.loading import Target
from pipeline.config.overrides import Overrides
from pipeline.contracts import Scores
from pipeline.data.in_memory import Data, as_file_options
from pipeline.runs.targets import load_config, open_target

__all__ = ["TrainedPipeline", "build_model", "evaluate_model", "train_model"]


def build_model(
    target: Target,
    overrides: Mapping[str, Any] | None = None,
    *,
    outputs: Sequence[str] | None = None,
    trust_code: bool = False,
) -> TrainedPipeline:
    """The trained pipeline of a run folder, or of the config that stands for one."""
    settings = {**(overrides or {}), **({"chainer.out": outputs} if outputs else {})}
    return TrainedPipeline(*open_target(target, Overrides(settings, trust_code=trust_code)))


def train_model(
    config: Target,
    overrides: Mapping[str, Any] | None = None,
    *,
    train: Data = None,
    valid: Data = None,
    test: Data = None,
    columns: Mapping[str, str] | None = None,
    reader: Mapping[str, Any] | None = None,
    run_dir: str | PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    trust_code: bool = False,
) -> TrainedPipeline:
    """Train a config and return the pipeline, with its test results in `scores`."""
    from pipeline import experiment  # it imports torch, which `build_model` may do without

    data = {"train": train, "valid": valid, "test": test}
    checked = load_config(config, _overrides(overrides, data, columns, reader, trust_code))
    run, scores = experiment.train(checked, Path(run_dir) if run_dir else None, resume, overwrite)
    return TrainedPipeline(checked, run, scores)


def evaluate_model(
    target: Target,
    overrides: Mapping[str, Any] | None = None,
    *,
    test: Data = None,
    columns: Mapping[str, str] | None = None,
    reader: Mapping[str, Any] | None = None,
    predictions: str | PathLike[str] | None = None,
    trust_code: bool = False,
) -> Scores:
    """`{set: {"examples": N, metric: value}}` for the test sets."""
    from pipeline import experiment

    changes = _overrides(overrides, {"test": test}, columns, reader, trust_code)
    config, run = open_target(target, changes)
    return experiment.evaluate(config, run, Path(predictions) if predictions else None)


def _overrides(
    settings: Mapping[str, Any] | None,
    data: Mapping[str, Data],
    columns: Mapping[str, str] | None,
    reader: Mapping[str, Any] | None,
    trust_code: bool,
) -> Overrides:
    return Overrides(
        settings or {},
        files={split: as_file_options(split, rows) for split, rows in data.items()},
        columns=dict.fromkeys(data, columns or {}),
        reader=dict.fromkeys(data, reader or {}),
        trust_code=trust_code,
    )
