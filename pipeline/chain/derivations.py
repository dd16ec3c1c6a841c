"""Pretrained models that a Derivation makes, kept in the cache so that each is made once."""

import hashlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

import download
from pipeline import __version__
from pipeline.config.specs import Part
from pipeline.contracts import Derivation
from pipeline.runs.files import atomic, write_json
from pipeline.runs.recipe import part_settings

log = logging.getLogger(__name__)

_FACTS_FILE = "derivation.json"


class Derived(NamedTuple):
    """A model's folder, and what its Derivation told of it."""

    folder: Path
    facts: dict[str, Any]


def derive(part: Part, construct: Callable[[Part], Derivation]) -> Derived:
    """The model of `part`. Another release, import, setting or file gives a new one."""
    code = __version__, part.factory.__module__  # a config's imports are named by their content
    key = hashlib.sha256(ascii([code, part_settings(part)]).encode()).hexdigest()
    folder = download.home() / "derived" / key[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            derivation = construct(part)
            with atomic(folder) as partial:
                partial.mkdir()
                write_json(partial / _FACTS_FILE, derivation.write(partial))
            log.info("Saved it in %s.", folder)
    return Derived(folder, json.loads((folder / _FACTS_FILE).read_bytes()))
