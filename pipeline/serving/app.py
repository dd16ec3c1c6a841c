"""The routes, and the limits on a request."""

import asyncio
import json
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, Response
from starlette.requests import ClientDisconnect

from pipeline import __version__
from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.contracts import Columns, to_json
from pipeline.errors import UserError
from pipeline.serving.batching import Batcher
from pipeline.serving.openapi import describe

MAX_BYTES = 2**20
MAX_EXAMPLES = 1024
MAX_REQUESTS = 128
READ_SECONDS = 30

LOOPBACK = ("127.0.0.1", "localhost")


def make_app(model: TrainedPipeline, name: str, host: str = LOOPBACK[0]) -> FastAPI:
    """The server of `model`, which will listen at `host`."""
    # FastAPI's own pages would load scripts from elsewhere.
    app = FastAPI(title=name, version=__version__, docs_url=None, redoc_url=None)
    if host in LOOPBACK:  # or a web page could reach it by pointing its own name here
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK)
    batcher, places = Batcher(model.predict_checked), asyncio.Semaphore(MAX_REQUESTS)
    page = Path(__file__).with_name("page.html").read_text("utf-8")
    operation, definitions = describe(model)

    @app.post("/model", openapi_extra=operation)
    async def predict(request: Request) -> Response:
        """One list for each input, all equally long. Gives one list for each output."""
        if places.locked():
            raise HTTPException(503, "The server is busy. Try again.", {"Retry-After": "1"})
        async with places:
            try:
                body = await _body(request)
                outputs = await _unless_abandoned(
                    request, batcher(_columns(model, body), len(body))
                )
            except UserError as error:
                detail = to_json({"detail": str(error)})
                return Response(detail, 422, media_type="application/json")
        return Response(to_json(outputs), media_type="application/json")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers as soon as the model is loaded, also while it is busy."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def try_it() -> HTMLResponse:
        return HTMLResponse(page)

    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(definitions)
    return app


async def _body(request: Request) -> bytearray:
    body = bytearray()
    try:
        async with asyncio.timeout(READ_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise HTTPException(
                        413, f"A request may be {MAX_BYTES // 2**20} MiB. Split it."
                    )
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, f"The request did not arrive within {READ_SECONDS} s.") from error
    return body


async def _unless_abandoned(request: Request, work: Coroutine[Any, Any, Columns]) -> Columns:
    """A client that gave up frees its place, or its retries would prolong an overload."""
    answer, hang_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
    hang_up.cancel()
    if answer.cancel():
        raise HTTPException(408, "The client went away.")
    return answer.result()


def _columns(model: TrainedPipeline, content: bytearray) -> Columns:
    try:
        body = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"The request is not JSON: {error}") from error
    if not isinstance(body, dict):
        raise UserError(f"Send an object with a list for each of {', '.join(model.inputs)}.")
    if any(isinstance(column, list) and len(column) > MAX_EXAMPLES for column in body.values()):
        raise HTTPException(413, f"A request may have {MAX_EXAMPLES:,} examples. Split it.")
    return model.checked(body)
