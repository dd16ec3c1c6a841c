"""Progress bars, on standard error."""

import os
import sys
from typing import Any

from tqdm import tqdm


def is_main_process() -> bool:
    """Whether this process is the one that speaks, if `torchrun` started several."""
    return os.environ.get("RANK", "0") == "0"


def progress_bar(description: str, total: int, unit: str, done: int = 0) -> "tqdm[Any]":
    """A bar that shows only for slow work, and redraws rarely when it goes to a log file."""
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=60,
        smoothing=0.05,
        disable=not is_main_process(),
    )
