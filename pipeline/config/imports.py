"""Running the Python files that a config `imports`, and deciding whether they may be run.

A config file is the user's own. A run may come from anyone, so its code runs only if this user has
run the same file from a config before, or has passed `--trust-code` for it.
"""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import download
from pipeline.config.tree import Place, Text, resolve_path
from pipeline.contracts.folders import enclosing_run
from pipeline.errors import UserError


def import_files(
    names: Sequence[str], place: Place, outer_run: Path | None, trust_code: bool
) -> list[Path]:
    """Run the files and return their paths. `outer_run` is a run that the config is a part of."""
    paths = [resolve_path(name) for name in names]
    if len({path.name for path in paths}) < len(paths):
        raise UserError(f"{place}: two files have the same name. Rename one.")
    for path in paths:
        if not (path.is_file() and path.suffix == ".py"):
            raise UserError(f"{place}: {path} is not a Python file. Paths start at the config.")
    # Read once, so that what is run is what was judged.
    sources = {path: path.read_bytes() for path in paths}
    written_in = [name.origin.folder for name in names if isinstance(name, Text)]
    folders = [*written_in, *(path.parent for path in paths)]
    run = outer_run or next(filter(None, map(enclosing_run, folders)), None)
    if run and not trust_code:
        _require_trusted(sources, run, place)
    for path, source in sources.items():
        _note_trusted(source)
        _run(path, source, place)
    return paths


def _require_trusted(sources: dict[Path, bytes], run: Path, place: Place) -> None:
    if unknown := _untrusted(sources.items()):
        # The flag will also cover the code of the run's children, so that is named too.
        copies = ((path, path.read_bytes()) for path in sorted(run.glob("**/imports/*.py")))
        files = dict.fromkeys([*unknown, *_untrusted(copies)])
        raise UserError(
            "\n  ".join([f"{place}: this run holds code that you have not run before:", *files])
            + "\nIt could do anything that you can. Read it, and then pass --trust-code once "
            "(in Python, trust_code=True)."
        )


def _untrusted(sources: Iterable[tuple[Path, bytes]]) -> list[str]:
    return [str(path) for path, source in sources if not _trust_mark(source).exists()]


def _note_trusted(source: bytes) -> None:
    with suppress(OSError):  # without a cache to write to, a run needs the flag each time
        mark = _trust_mark(source)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def _trust_mark(source: bytes) -> Path:
    return download.home() / "trusted-code" / hashlib.sha256(source).hexdigest()


def _run(path: Path, source: bytes, place: Place) -> None:
    # Named by content, so that two versions of one file can be open at once.
    name = f"pipeline_import_{hashlib.sha256(source).hexdigest()[:16]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise UserError(f"{place}: {path}{line}: {type(error).__name__}: {error}") from error
