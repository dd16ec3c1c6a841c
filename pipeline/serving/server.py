"""uvicorn, with a time limit on a request's headers. It has none of its own."""

import asyncio
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from pipeline.serving import app as routes

_TIMED_OUT = b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


def make_server(app: FastAPI) -> uvicorn.Server:
    """The server of `app`, to be run on a socket."""
    return uvicorn.Server(uvicorn.Config(app, http=_TimedProtocol, log_level="warning"))


class _TimedProtocol(H11Protocol):
    """The clock runs whenever the connection is open and no request is being answered."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._restart_clock()

    def on_response_complete(self) -> None:
        self._restart_clock()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)

    def _restart_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(routes.READ_SECONDS, self._time_out)

    def _time_out(self) -> None:
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if not (is_answering or self.transport.is_closing()):
            self.transport.write(_TIMED_OUT)
            self.transport.close()
