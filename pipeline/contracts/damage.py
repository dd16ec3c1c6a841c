"""Naming the file when a saved model can't be loaded. The libraries' own errors seldom do."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import safe_open

from pipeline.errors import UserError

_OPENERS: dict[str, Callable[[Path], object]] = {
    ".json": lambda path: json.loads(path.read_bytes()),
    ".safetensors": lambda path: safe_open(path, "numpy"),
    ".npy": lambda path: np.load(path, mmap_mode="r"),
    ".npz": lambda path: zipfile.ZipFile(path).close(),
}


def damaged(path: Path, remedy: str = "") -> UserError:
    """The error for a file that is cut short, garbled or gone."""
    state = "is damaged" if path.exists() else "is missing"
    return UserError(f"{path} {state}. {remedy or 'Copy it again, or train anew.'}")


@contextmanager
def naming_damaged_files(folder: Path) -> Iterator[None]:
    """If the block fails, and a file under `folder` is damaged, blame that file."""
    try:
        yield
    except Exception as error:
        for path in sorted(folder.rglob("*")):
            try:
                _OPENERS.get(path.suffix, bool)(path)
            except Exception:
                raise damaged(path) from error
        raise
