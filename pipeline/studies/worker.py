"""One trial in a process of its own, so that nothing of another can reach it.

It imports nothing heavy: the environment must be set before torch reads it.
"""

import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.cli import main

_TAIL_BYTES = 8192


def train(arguments: Sequence[str], log: Path, environment: Mapping[str, str]) -> int:
    """Run `python -m pipeline train ARGUMENTS` in this process, its output going to `log`."""
    os.environ.update(environment)
    file = log.open("a", encoding="utf-8", errors="backslashreplace", buffering=1)
    for descriptor in (1, 2):  # native code writes to these
        os.dup2(file.fileno(), descriptor)
    sys.stdout = sys.stderr = file
    print("python -m pipeline train", *arguments)
    try:
        return main(["train", *arguments])
    except Exception:
        traceback.print_exc()
        return 1


def last_line(log: Path) -> str:
    """The last line of a trial's log."""
    return next(reversed(_tail(log).split("\n")), "")


def cause(code: int, log: Path) -> str | None:
    """Why a trial ended with this exit code; None if it ended well."""
    if code < 0:
        return f"Killed by signal {-code}. If that was not you, memory may have run out."
    if code == 2:
        return _tail(log).rpartition("\nError: ")[2]
    return last_line(log) if code else None


def _tail(log: Path) -> str:
    with log.open("a+b") as file:
        file.seek(max(0, file.tell() - _TAIL_BYTES))
        return file.read().decode(errors="replace").strip()
