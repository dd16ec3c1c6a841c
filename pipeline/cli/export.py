"""`export`."""

import logging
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
from pipeline.reports.card import model_card
from pipeline.runs.files import remove, share_weights
from pipeline.runs.targets import open_target

log = logging.getLogger(__name__)

_CARD = "README.md"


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
        staging, refusals = Path(name), []
        for step in steps:
            component = chain.component(step.id)
            (staging / step.id).mkdir()
            try:
                with blaming(step):
                    component.export(staging / step.id)
            except UserError as error:
                refusals.append(str(error))
                remove(staging / step.id)
        if not (written := sorted(staging.iterdir())):
            raise UserError("\n".join(refusals))
        for refusal in refusals:
            log.warning("Left out: %s", refusal)
        share_weights(staging)
        for entry in sorted(written[0].iterdir()) if len(written) == 1 else written:
            print(entry.rename(folder / entry.name), file=results)
    loaded = {k: v for step in steps for k, v in chain.built[step.id].provenance(step.id)}
    (folder / _CARD).write_text(model_card(config, run, loaded), encoding="utf-8")
    print(folder / _CARD, file=results)


def _can_export(step: Step) -> bool:
    method = getattr(step.part.factory, "export", None) if step.part else None
    return not step.keys.ref and method not in (None, Component.export)
