"""Writes that a crash can't leave half done."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from pipeline.contracts.damage import damaged
from pipeline.contracts.folders import data_files, has_format_stamp
from pipeline.errors import UserError

LOCK = ".lock"
IN_PROGRESS = "in-progress"
PARTIAL = ".partial"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The lock ends with its process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"Another process is writing {folder}. Wait for it, or use another --run-dir."
        ) from None
    with held:
        yield


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write a file or folder to, which becomes `path` only once it is on the disk."""
    partial = partial_path(path)
    remove(partial)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        share_weights(partial)
        for written in (*partial.rglob("*"), partial):
            _sync(written)
        if path.is_dir():
            remove(path)
        partial.replace(path)
        _sync(path.parent)
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"Could not write {path}: {error}. What was saved before is intact. Check the free "
            "space and the permissions there. A training then goes on with --resume."
        ) from error
    finally:
        remove(partial)


def partial_path(path: Path) -> Path:
    """Where `path` is written until it is whole. Being hidden, it is never read as data."""
    return path.with_name(f".{path.name}{PARTIAL}")


def visible_entries(folder: Path) -> set[str]:
    """The names in a folder, without its lock and what a killed process left half written."""
    names = {path.name for path in folder.glob("*")} - {LOCK}
    return {name for name in names if not name.endswith(PARTIAL)}


def share_weights(folder: Path) -> None:
    """Let those who may read the folder read its weights: safetensors keeps them to their owner."""
    for file in folder.rglob("*.safetensors"):
        with suppress(OSError):  # not every file system has modes
            file.chmod(file.parent.stat().st_mode & 0o666)


def write_json(path: Path, value: Any) -> None:
    """Replace `path` with `value` as JSON."""
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_stamped(path: Path, format_name: str, version: int) -> dict[str, Any]:
    """A JSON file that names its `format`; empty if it is missing or is something else."""
    try:
        stored = json.loads(path.read_bytes())
    except OSError:
        return {}
    except ValueError as error:
        if has_format_stamp(path):
            raise damaged(path) from error
        return {}
    if not isinstance(stored, dict) or stored.get("format") != format_name:
        return {}
    if stored["format_version"] > version:
        raise UserError(f"{path.parent} was written by a newer release. Upgrade to open it.")
    return stored


def path_checksum(path: Path) -> str:
    """The sha256 of a file, or of the names and contents of a folder's data files."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    listing = [f"{f.relative_to(path).as_posix()} {path_checksum(f)}" for f in data_files(path)]
    return hashlib.sha256(os.fsencode("\n".join(listing))).hexdigest()


def copy_folder(source: Path, folder: Path) -> None:
    """Copy a run or a step's folder, without what belongs to a training in progress."""
    with atomic(folder) as partial:
        shutil.copytree(source, partial, ignore=shutil.ignore_patterns(LOCK, IN_PROGRESS))


def remove(path: Path) -> None:
    """Delete a file or folder if it is there. A link goes, and what it points to stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    if os.name == "posix":  # Windows can't flush a folder, or a file that is open for reading
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
