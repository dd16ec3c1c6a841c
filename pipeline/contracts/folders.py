"""Which files of a folder are the user's data, and which belong to one run."""

import os
from pathlib import Path

RUN_MANIFEST, SWEEP_INDEX = "manifest.json", "sweep.json"
PREDICTIONS = ".predictions"
"""Stands ahead of the suffix of each file that `evaluate --predictions` writes."""

_FORMAT_STAMP = b'"format": "pipeline-'


def data_files(path: Path) -> list[Path]:
    """A file itself, or the files under a folder, in order.

    Hidden files are left out, and so is what this package wrote there: runs, sweeps and
    predictions. A prediction must never be read back as a gold label.
    """
    if not path.is_dir():
        return [path]
    files = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [
            name
            for name in subfolders
            if not (name.startswith(".") or is_run_or_sweep(Path(folder, name)))
        ]
        files += [
            Path(folder, name)
            for name in names
            if not (name.startswith(".") or is_predictions_file(Path(name)))
        ]
    return sorted(filter(Path.is_file, files))


def is_predictions_file(path: Path) -> bool:
    """Whether it is named as `evaluate --predictions` names its files."""
    return f"{PREDICTIONS}." in path.name


def is_run_or_sweep(folder: Path) -> bool:
    """Whether `train` or `sweep` wrote the folder."""
    return any(has_format_stamp(folder / name) for name in (RUN_MANIFEST, SWEEP_INDEX))


def enclosing_run(folder: Path) -> Path | None:
    """The run folder that is or holds `folder`."""
    return next((f for f in (folder, *folder.parents) if has_format_stamp(f / RUN_MANIFEST)), None)


def has_format_stamp(path: Path) -> bool:
    """Whether `path` begins as this package's JSON files do. The rest of it may be damaged."""
    try:
        with path.open("rb") as file:
            return _FORMAT_STAMP in file.read(64)
    except OSError:
        return False


def step_folders_with(run: Path, file_name: str) -> list[Path]:
    """The folders in which a run's own steps saved such a file. Its children's don't count."""
    return [file.parent for file in data_files(run / "model") if file.name == file_name]
