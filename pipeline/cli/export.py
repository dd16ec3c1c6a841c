"""`export`."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from pipeline.chainer import Chain, blaming
from pipeline.cli.options import overrides
from pipeline.config.specs import Step
from pipeline.contracts import Component
from pipeline.errors import UserError
from pipeline.hardware import Hardware
from pipeline.runs.targets import open_target


def export(arguments: Namespace, results: TextIO) -> None:
    """Write what other programs can read of a trained chain, and print the paths."""
    folder: Path = arguments.folder
    config, run = open_target(arguments.target, overrides(arguments))
    steps = [step for step in config.steps if _can_export(step)]
    if not steps:
        raise UserError(f"No step of '{config.name}' has a format that other programs read.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is there already, and not empty. Name a new folder.")
    chain = Chain(config, Hardware(config.train, alone=True), run)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as name:  # a failure leaves no half of a file
        staging = Path(name)
        for step in steps:
            own = staging / step.id if len(steps) > 1 else staging
            own.mkdir(exist_ok=True)
            component = chain.component(step.id)
            with blaming(step):
                component.export(own)
        for entry in sorted(staging.iterdir()):
            print(entry.rename(folder / entry.name), file=results)


def _can_export(step: Step) -> bool:
    method = getattr(step.part.factory, "export", None) if step.part else None
    return not step.keys.ref and method not in (None, Component.export)
