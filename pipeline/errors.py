"""Errors that are told in words, without a traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake the user can mend. The message names the place, the cause and the remedy."""


class Failed(Exception):
    """Work that ran to its end, though a part of it failed."""


class Interrupted(KeyboardInterrupt):
    """Training stopped on a signal, after it saved a checkpoint."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def choices(name: object, valid: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, or else all of them."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(name).lower(), list(by_lower_case), n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Valid: {', '.join(by_lower_case.values())}." if by_lower_case else "There are none."
