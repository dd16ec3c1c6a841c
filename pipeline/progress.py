"""Progress bars, on standard error."""

import os
import sys
from typing import Any

from tqdm import tqdm


def is_main_process() -> bool:
    """Whether this process is the one that speaks, if `torchrun` started several."""
    return os.environ.get("RANK", "0") == "0"


class _Lines(tqdm):  # type: ignore[type-arg]
    """For a log file, which has no use for carriage returns and blanks."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr)


def progress_bar(description: str, total: int, unit: str, done: int = 0) -> "tqdm[Any]":
    """A bar that shows only for slow work. In a log file it is one line every 30 seconds."""
    on_terminal = sys.stderr.isatty()
    kind: type[tqdm[Any]] = tqdm if on_terminal else _Lines
    return kind(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        ncols=None if on_terminal else 0,
        leave=False,
        delay=1 if on_terminal else 30,
        mininterval=0.2 if on_terminal else 30,
        maxinterval=60,
        smoothing=0.05,
        disable=not is_main_process(),
    )


def say(message: str) -> None:
    """Write a line to standard error, above any bar and not through it."""
    if sys.stderr.isatty():
        tqdm.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr)
