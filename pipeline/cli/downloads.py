"""`download`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import download
from pipeline.cli.options import overrides
from pipeline.config.extending import shipped_configs
from pipeline.config.loading import load_config
from pipeline.config.specs import Config
from pipeline.errors import UserError


def download_data(arguments: Namespace, results: TextIO) -> None:
    """Fetch what is asked for and print the paths. One failure doesn't stop the rest."""
    try:
        catalogue = download.catalogue()
        if arguments.list:
            print("\n\n".join(map(_describe, catalogue.values())), file=results)
            return
        names = arguments.names or [name for name, entry in catalogue.items() if entry.default]
        parts = dict.fromkeys(part for name in names for part in _parts(name, arguments))
    except download.DownloadError as error:
        raise UserError(str(error)) from error
    failures: dict[str, str] = {}
    for part in parts:
        try:
            if part.url not in failures:
                print(download.fetch(part), file=results)
        except download.DownloadError as error:
            failures[part.url] = str(error)
    if failures:
        raise UserError("\n".join(failures.values()))


def _parts(name: str, arguments: Namespace) -> list[download.Part]:
    dataset, _, prefix = name.partition(":")
    is_config = Path(name).exists() or Path(name).stem in shipped_configs() or Path(name).suffix
    if download.is_reference(name) or name in download.catalogue() or not is_config:
        return download.dataset(dataset).select(prefix)
    return list(_config_parts(load_config(name, overrides(arguments))))


def _config_parts(config: Config) -> Iterator[download.Part]:
    for spec in config.sets():
        if download.is_reference(spec.keys.source):
            yield download.find(spec.keys.source)
    for step in config.steps:
        if step.child:
            yield from _config_parts(step.child)


def _describe(dataset: download.Dataset) -> str:
    return (
        f"{dataset.name}{' (fetched by default)' if dataset.default else ''}: {dataset.title}\n"
        f"  licence: {dataset.licence}\n"
        f"  credit:  {dataset.credit}\n"
        f"  parts:   {', '.join(dataset.parts)}"
    )
