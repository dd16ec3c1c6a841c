"""What a component tells the engine while it computes, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from pipeline.progress import progress_bar


class Tally(NamedTuple):
    """`count` of `total` things had some flaw. It matters above `tolerated` percent."""

    name: str
    count: int  # type: ignore[assignment]
    total: int
    tolerated: float


_tallies: ContextVar[list[Tally] | None] = ContextVar("tallies", default=None)
_on_pause: ContextVar[Callable[[], None] | None] = ContextVar("on_pause", default=None)


def tally(name: str, count: int, total: int, tolerated: float = 0.0) -> None:
    """Count a flaw of the inputs, such as tokens that an encoder doesn't know.

    Where its share of a scored set is above `tolerated` percent, that share stands beside the
    set's scores under `name`.
    """
    if (tallies := _tallies.get()) is not None:
        tallies.append(Tally(name, count, total, tolerated))


@contextmanager
def collecting_tallies() -> Iterator[list[Tally]]:
    """The tallies that are made within the block. An enclosing block gets them too."""
    outer, tallies = _tallies.get(), list[Tally]()
    token = _tallies.set(tallies)
    try:
        yield tallies
    finally:
        _tallies.reset(token)
        if outer is not None:
            outer += tallies


def pause_point() -> None:
    """Call between two parts of a long prediction. A server answers other requests here."""
    if on_pause := _on_pause.get():
        on_pause()


@contextmanager
def pausing_with(on_pause: Callable[[], None]) -> Iterator[None]:
    """Within the block, each `pause_point` of this thread calls `on_pause`."""
    token = _on_pause.set(on_pause)
    try:
        yield
    finally:
        _on_pause.reset(token)


@contextmanager
def showing_progress(doing: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """A function that advances a progress bar. Each call is also a `pause_point`."""
    with progress_bar(doing, total, unit) as bar:

        def advance(count: int) -> None:
            bar.update(count)
            pause_point()

        yield advance
