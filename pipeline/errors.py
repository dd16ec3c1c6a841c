"""Errors that are told in words, without a traceback."""

import difflib
from collections.abc import Iterable

_MOST_CHOICES_SHOWN = 50


class UserError(ValueError):
    """A mistake the user can mend. The message names the place, the cause and the remedy."""


class Failed(Exception):
    """Work that ran to its end, though a part of it failed."""


class Interrupted(KeyboardInterrupt):
    """Training stopped on a signal, after it saved a checkpoint."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def nearest(name: object, valid: Iterable[str]) -> str | None:
    """The valid name that `name` may be a misspelling of."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    matches = difflib.get_close_matches(str(name).lower(), list(by_lower_case), n=1)
    return by_lower_case[matches[0]] if matches else None


def choices(name: object, valid: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, or else a list of them."""
    names = list(dict.fromkeys(valid))
    if meant := nearest(name, names):
        return f"Did you mean '{meant}'?"
    if len(names) > _MOST_CHOICES_SHOWN:
        names[_MOST_CHOICES_SHOWN:] = [f"and {len(names) - _MOST_CHOICES_SHOWN} more"]
    return f"Valid: {', '.join(names)}." if names else "There are none."
