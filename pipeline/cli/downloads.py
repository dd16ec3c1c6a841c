"""`download`."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO
from urllib.parse import urlsplit

import download
from pipeline.cli.options import cluster, overrides
from pipeline.config.extending import shipped_configs
from pipeline.data.hub import fetch_from_hub
from pipeline.errors import UserError
from pipeline.runs.recipe import named_sources
from pipeline.runs.targets import load_config
from pipeline.studies.sweep_file import is_sweep, load_sweep, shipped_sweeps


def download_data(arguments: Namespace, results: TextIO) -> None:
    """Fetch what is asked for and print the paths. One failure doesn't stop the rest."""
    try:
        catalogue = download.catalogue()
        if arguments.list:
            print("\n\n".join(map(_describe, catalogue.values())), file=results)
            return
        names = arguments.names or [name for name, entry in catalogue.items() if entry.default]
        wanted = dict.fromkeys(part for name in names for part in _wanted(name, arguments))
    except download.DownloadError as error:
        raise UserError(str(error)) from error
    failures: dict[str, str] = {}
    silent_hosts = set()
    parts = [part for part in wanted if isinstance(part, download.Part)]
    for source in (source for source in wanted if isinstance(source, str)):
        try:
            print(fetch_from_hub(source), file=results)
        except UserError as error:
            failures[source] = str(error)
    for part in parts:
        host = os.environ.get("PIPELINE_MIRROR") or urlsplit(part.url).netloc
        if host in silent_hosts and not download.is_cached(part):
            failures.setdefault(part.url, f"Did not try {part.file}, since {host} gave no answer.")
        try:
            if part.url not in failures:
                print(download.fetch(part), file=results)
        except download.DownloadError as error:
            failures[part.url] = str(error)
            if isinstance(getattr(error.__cause__, "reason", error.__cause__), TimeoutError):
                silent_hosts.add(host)
    if arguments.ray:
        with cluster().connected(arguments.ray):
            cluster().distribute(part for part in parts if part.url not in failures)
    if failures:
        raise UserError("\n".join(failures.values()))


def _wanted(name: str, arguments: Namespace) -> Sequence[download.Part | str]:
    """The parts of the catalogue and the sources on the Hub that a name stands for."""
    if download.is_on_hub(name):
        return [name]
    dataset, _, prefix = name.partition(":")
    path = Path(name)
    is_file = path.exists() or path.suffix or name in (*shipped_configs(), *shipped_sweeps())
    if download.is_reference(name) or name in download.catalogue() or not is_file:
        return download.dataset(dataset).select(prefix)
    if is_sweep(name):
        configs = [trial.config for trial in load_sweep(name, overrides(arguments)).trials]
    else:
        configs = [load_config(name, overrides(arguments))]
    every = (nested for config in configs for nested in (config, *config.descendants()))
    sources = [source for config in every for source in named_sources(config)]
    parts = map(download.find, filter(download.is_reference, sources))
    return [*parts, *filter(download.is_on_hub, sources)]


def _describe(dataset: download.Dataset) -> str:
    return (
        f"{dataset.name}{' (fetched by default)' if dataset.default else ''}: {dataset.title}\n"
        f"  licence: {dataset.licence}\n"
        f"  credit:  {dataset.credit}\n"
        f"  parts:   {', '.join(dataset.parts)}"
    )
