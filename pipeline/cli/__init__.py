"""The command line. Results go to standard output, and everything else to standard error."""

import importlib
import io
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, TextIO

from pipeline.cli.arguments import parser
from pipeline.errors import Failed, Interrupted, UserError
from pipeline.progress import is_main_process, say


def main(argv: Sequence[str] | None = None) -> int:
    """Run one verb and return the exit code."""
    arguments = parser().parse_args(argv)
    _set_up_logging()
    if getattr(arguments, "mirror", None):
        os.environ["PIPELINE_MIRROR"] = arguments.mirror
    module, function = arguments.handler.split(":")
    results = sys.stdout
    if isinstance(results, io.TextIOWrapper):
        results.reconfigure(encoding="utf-8")  # JSON is UTF-8, whatever the locale
    with redirect_stderr(_Unbreakable(sys.stderr, OSError)):
        # Only `predict` has nothing left to do once nobody reads its results.
        is_filter = module == "predict"
        return _run(
            module,
            function,
            arguments,
            results if is_filter else _Unbreakable(results, BrokenPipeError),
        )


def _run(module: str, function: str, arguments: Namespace, results: Any) -> int:
    try:
        with redirect_stdout(sys.stderr):  # a component's `print` must not spoil the results
            getattr(importlib.import_module(f"pipeline.cli.{module}"), function)(arguments, results)
        results.flush()
    except BrokenPipeError:  # as after `| head`
        _discard(results)
        return 1
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except Failed as failure:
        print(f"Error: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(f"\nStopped. {stop}", file=sys.stderr)
        return 128 + (stop.signal_number if isinstance(stop, Interrupted) else signal.SIGINT)
    return 0


class _Unbreakable:
    """A stream that drops what it is given once its reader is gone, as after `| head`."""

    def __init__(self, stream: TextIO, failure: type[OSError]) -> None:
        self._stream, self._failure = stream, failure

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except self._failure:
            _discard(self._stream)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except self._failure:
            _discard(self._stream)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())


def _set_up_logging() -> None:
    for name in ("pipeline", "components"):
        logger = logging.getLogger(name)
        logger.handlers = [_Handler()]
        logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)
