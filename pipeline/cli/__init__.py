"""The command line. Results go to standard output, and everything else to standard error."""

import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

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
    try:
        with redirect_stdout(sys.stderr):  # a component's `print` must not spoil the results
            getattr(importlib.import_module(f"pipeline.cli.{module}"), function)(arguments, results)
        results.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), results.fileno())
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


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())


def _set_up_logging() -> None:
    for name in ("pipeline", "components"):
        logger = logging.getLogger(name)
        logger.handlers = [_Handler()]
        logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)
