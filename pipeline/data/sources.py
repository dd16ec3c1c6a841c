"""A set's source, which is a path, a part of the catalogue or files on the Hub -> its records."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import download
from pipeline.chain.building import build
from pipeline.config.specs import Config, SetSpec
from pipeline.contracts.folders import is_predictions_file
from pipeline.data.dataset import DataSet
from pipeline.data.hub import fetch_from_hub
from pipeline.errors import UserError
from pipeline.progress import tracked
from pipeline.runs.recipe import source_checksum


def read_set(config: Config, spec: SetSpec, training_layout: Mapping[str, Any]) -> DataSet:
    """All examples of the set's source. `training_layout` is what its reader found in training."""
    path = local_path(spec, spec.keys.source)
    if is_predictions_file(path):
        raise UserError(
            f"{spec.place}: {path} holds a model's predictions, which are no gold labels. If you "
            "have corrected them, take `.predictions` out of the file's name."
        )
    reader = build(spec.reader)
    reader.training_layout = training_layout
    records = list(tracked(reader.read(path), f"reading {spec.full_name}", "examples"))
    if not records:
        raise UserError(f"{spec.place}: {path} holds no examples. Name another source.")
    return DataSet(spec, reader, records, str(source_checksum(config, str(path))), len(records))


def require_sources(specs: Sequence[SetSpec]) -> None:
    """Raise unless every source that is a path exists."""
    lines = [
        f"{spec.place / key}: {source} does not exist."
        for spec in specs
        for key, source in spec.sources.items()
        if not spec.held_out and _is_missing(source)
    ]
    if lines:
        raise UserError("\n".join([*lines, "Correct the path, or write dataset:part."]))


def _is_missing(source: str) -> bool:
    is_remote = download.is_reference(source) or download.is_on_hub(source)
    return not is_remote and not Path(source).exists()


def local_path(spec: SetSpec, source: str) -> Path:
    """Where a source lies on this machine. A remote one is fetched first."""
    try:
        if download.is_on_hub(source):
            return fetch_from_hub(source)
        return (
            download.fetch(download.find(source)) if download.is_reference(source) else Path(source)
        )
    except (download.DownloadError, UserError) as error:
        raise UserError(f"{spec.place}: {error}") from error
