"""`serve`."""

import importlib.util
import logging
import socket
from argparse import Namespace
from typing import TextIO

from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.cli.options import overrides
from pipeline.errors import UserError
from pipeline.runs.targets import open_target

log = logging.getLogger(__name__)


def serve(arguments: Namespace, results: TextIO) -> None:
    """Answer requests until Ctrl-C."""
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise UserError('Serving needs FastAPI and uvicorn. Run: pip install ".[serve]"')
    from pipeline.serving.app import make_app
    from pipeline.serving.server import make_server

    config, run = open_target(arguments.target, overrides(arguments))
    app, host = make_app(TrainedPipeline(config, run), config.name, arguments.host), arguments.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, arguments.port), family=family)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Can't listen at {host}: {error}. Try another --host or --port."
        ) from error
    with listener:
        # Or each answer on a kept connection would wait some 40 ms for the client's ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shown = f"[{host}]" if ":" in host else host
        print(f"http://{shown}:{listener.getsockname()[1]}/", file=results, flush=True)
        log.info("Serving '%s'. Ctrl-C stops it.", config.name)
        make_server(app).run([listener])
