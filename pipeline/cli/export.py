"""`export`."""

import json
import logging
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from pipeline.chain.chainer import Chain, blaming
from pipeline.cli.options import overrides
from pipeline.config.sections import InferenceSettings
from pipeline.config.specs import Step
from pipeline.contracts import Component
from pipeline.errors import UserError
from pipeline.reports.model_card import model_card
from pipeline.runs.files import PARTIAL, remove, share_weights, write_json
from pipeline.runs.targets import open_target

log = logging.getLogger(__name__)

_CARD, _STAGING, _MOVING = "README.md", f".export{PARTIAL}", "moving.json"


def export(arguments: Namespace, results: TextIO) -> None:
    """Write what other programs can read of a trained chain, and print the paths."""
    folder: Path = arguments.folder
    config, run = open_target(arguments.target, overrides(arguments))
    steps = [step for step in config.steps if _can_export(step)]
    if not steps:
        raise UserError(f"No step of '{config.name}' has a format that other programs read.")
    convert = _converter(arguments.format)
    staging = folder / _STAGING
    _remove_unfinished_export(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is there already, and not empty. Name a new folder.")
    chain = Chain(replace(config, inference=InferenceSettings()), run)
    staging.mkdir(parents=True)
    try:
        written = _export_steps(chain, steps, staging, convert)
        loaded = {k: v for step in steps for k, v in chain.built[step.id].provenance(step.id)}
        (staging / _CARD).write_text(model_card(config, run, loaded), encoding="utf-8")
        share_weights(staging)
        entries = [
            *(sorted(written[0].iterdir()) if len(written) == 1 else written),
            staging / _CARD,
        ]
        write_json(staging / _MOVING, [entry.name for entry in entries])
        paths = [entry.rename(folder / entry.name) for entry in entries]
        remove(staging / _MOVING)
    finally:
        _remove_unfinished_export(folder)
    print(*paths, sep="\n", file=results)


def _converter(format_name: str) -> Callable[[Path], None]:
    """What turns a step's own export into that format."""
    if format_name != "onnx":
        return lambda folder: None
    from pipeline import onnx_export  # it imports transformers, which word vectors do without

    onnx_export.require_onnx()
    return onnx_export.convert_to_onnx


def _export_steps(
    chain: Chain, steps: Sequence[Step], staging: Path, convert: Callable[[Path], None]
) -> list[Path]:
    """Returns the folder of each step that could be exported."""
    refusals = []
    for step in steps:
        component = chain.component(step.id)
        (staging / step.id).mkdir()
        try:
            with blaming(step):
                component.export(staging / step.id)
                convert(staging / step.id)
        except UserError as error:
            refusals.append(str(error))
            remove(staging / step.id)
    if not (written := sorted(staging.iterdir())):
        raise UserError("\n".join(refusals))
    for refusal in refusals:
        log.warning("Left out: %s", refusal)
    return written


def _remove_unfinished_export(folder: Path) -> None:
    """Also one that was killed, while it wrote its files or while it moved them into place."""
    staging = folder / _STAGING
    if staging.is_dir():
        listing = staging / _MOVING
        moved = json.loads(listing.read_bytes()) if listing.exists() else []
        for path in [path for path in folder.iterdir() if path.name in moved]:
            remove(path)
        remove(staging)


def _can_export(step: Step) -> bool:
    method = getattr(step.part.factory, "export", None) if step.part else None
    return not step.keys.ref and method not in (None, Component.export)
