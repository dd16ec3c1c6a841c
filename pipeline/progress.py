"""Progress bars, on standard error."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from operator import length_hint
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 5, 30


def is_main_process() -> bool:
    """Whether this process is the one that speaks, if `torchrun` started several."""
    return os.environ.get("RANK", "0") == "0"


class _Lines(tqdm):  # type: ignore[type-arg]
    """For a log file, which has no use for carriage returns and blanks."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            say(str(self))
            self.mininterval = _SECONDS_BETWEEN_LINES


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
        delay=1 if on_terminal else _SECONDS_TO_FIRST_LINE,
        mininterval=0.2 if on_terminal else _SECONDS_TO_FIRST_LINE,
        maxinterval=60,
        smoothing=0.05,
        disable=not is_main_process(),
    )


def tracked(items: Iterable[T], description: str, unit: str) -> Iterator[T]:
    """`items`, under a progress bar."""
    with progress_bar(description, length_hint(items), unit) as bar:
        for item in items:
            yield item
            bar.update()


@contextmanager
def showing_time(description: str) -> Iterator[None]:
    """For work that can't tell how far it is: a bar with the time that it has taken so far."""
    done = threading.Event()
    with progress_bar(description, 0, "") as bar:
        bar.bar_format, bar.miniters, bar.dynamic_miniters = "{desc}: {elapsed}", 0, False

        def tick() -> None:
            while not done.wait(1):
                bar.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()


def say(message: str) -> None:
    """Write a line to standard error, above any bar. A log that was closed stops no work."""
    with suppress(OSError):
        if sys.stderr.isatty():
            tqdm.write(message, file=sys.stderr)
        else:
            print(message, file=sys.stderr)
