"""Measuring in a fresh process, so that each peak of memory is one contender's own."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def new_process() -> ProcessPoolExecutor:
    """One process, which lives until the end of `with`."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """The result of `function`, run in a process of its own."""
    with new_process() as pool:
        return pool.submit(function, *arguments).result()


def peak_memory() -> int:
    """This process's peak resident bytes, on Linux. `getrusage` would count its parent's too."""
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)
