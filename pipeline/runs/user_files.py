"""Writing where the user says, without ever losing what is there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import download
from pipeline.config.specs import Config
from pipeline.contracts.folders import data_files
from pipeline.errors import UserError
from pipeline.runs.files import PARTIAL
from pipeline.runs.folder import Run, default_run
from pipeline.runs.recipe import named_sources


def require_replaceable(path: Path, config: Config) -> None:
    """Raise if `path` is a file of some run, or one that `config` or its run is made from."""
    path = path.resolve()
    for run in map(Run, path.parents):
        if run.exists() and run.owns(path):
            raise UserError(f"{path} is a file of the run {run.folder}. Write to another.")
    # A run named by its folder knows its imports only as copies, so the originals go by name.
    is_code = path.name in (imported.name for imported in config.imports)
    if path.is_file() and (is_code or any(map(path.samefile, _inputs(config)))):
        raise UserError(f"{path} is data or code that '{config.name}' uses. Write to another file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file that takes the place of `path` only if the block ends well."""
    if path.exists() and not path.is_file():  # a pipe or a device holds nothing to lose
        yield path
        return
    name = path.name
    path = path.resolve()  # a link stays one
    if not path.parent.is_dir():
        raise UserError(f"Can't write {path}: its folder does not exist.")
    with TemporaryDirectory(PARTIAL, ".", path.parent) as staging:
        partial = Path(staging, name)
        yield partial
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)


def _inputs(config: Config) -> Iterator[Path]:
    for nested in (config, *config.descendants()):
        sources = named_sources(nested)
        if manifest := default_run(nested).find_manifest():
            sources += [summary.source for summary in manifest.data.values()]
            sources += filter(None, [manifest.config_file])
        for source in (*sources, *(spec.keys.source for spec in nested.declared_sets)):
            if download.is_reference(source):
                path = download.cache_path(download.find(source))
            else:
                path = Path(source)
            if path.is_absolute() and path.exists() and not Run(path).exists():
                yield from data_files(path)
        if nested.path and nested.path.is_file():
            yield nested.path
