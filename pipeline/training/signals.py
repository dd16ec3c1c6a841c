"""Turning Ctrl-C and SIGTERM into a request that training answers when its state is whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Self


class _Abandon(BaseException):
    """Leaves a block that `StopRequest.abandoning` guards."""


def _hang_up() -> list[int]:
    """The signal of a terminal that closes, unless the system has none or `nohup` ignores it."""
    number = getattr(signal, "SIGHUP", None)
    return [number] if number and signal.getsignal(number) is not signal.SIG_IGN else []


class StopRequest:
    """Inside `with`, `number` is the signal that came, or 0. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.number = 0
        self._may_abandon = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, *_hang_up()):
                self._previous[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextmanager
    def abandoning(self, allowed: bool) -> Iterator[None]:
        """A block of work that can be done again, and that a signal ends at once."""
        with suppress(_Abandon):
            try:
                self._may_abandon = allowed
                yield
            finally:
                self._may_abandon = False

    def _note(self, number: int, _: FrameType | None) -> None:
        if self.number == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.number = number
        if self._may_abandon:
            raise _Abandon
