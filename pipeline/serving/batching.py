"""Requests of like size that wait at the same time go through the model together.

Each class of size has its own queue and thread. The threads take turns at the model, one forward
pass at a time, so a small request never waits for all of a large one.
"""

import asyncio
import threading
from bisect import bisect
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from pipeline.contracts import Columns
from pipeline.contracts.monitoring import pausing_with

BATCH_EXAMPLES, BATCH_BYTES = 256, 2**20
SIZE_CLASSES = (2**13, 2**16)
"""The bytes at which a request belongs to the next queue."""

Predict = Callable[[Columns], Columns]


class _Abandoned(BaseException):
    """Ends a prediction whose clients have all gone. No component's `except` may stop it."""


class _Turns:
    """A lock that serves its threads in the order in which they came."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._issued = self._serving = 0

    def __enter__(self) -> None:
        with self._changed:
            ticket, self._issued = self._issued, self._issued + 1
            self._changed.wait_for(lambda: self._serving == ticket)

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._serving += 1
            self._changed.notify_all()

    def give_way(self) -> None:
        self.__exit__()
        self.__enter__()


class _Waiting(NamedTuple):
    columns: Columns
    size: int
    answer: asyncio.Future[Columns]

    @property
    def examples(self) -> int:
        return len(next(iter(self.columns.values())))


class Batcher:
    """The model computes in other threads, so the server goes on listening."""

    def __init__(self, predict: Predict) -> None:
        turns = _Turns()
        self._queues = [_Queue(predict, turns) for _ in range(len(SIZE_CLASSES) + 1)]

    async def __call__(self, columns: Columns, size: int) -> Columns:
        """The outputs for one request of `size` bytes. If it is cancelled, it is dropped."""
        return await self._queues[bisect(SIZE_CLASSES, size)].submit(columns, size)


class _Queue:
    def __init__(self, predict: Predict, turns: _Turns) -> None:
        self._predict, self._turns = predict, turns
        self._waiting: deque[_Waiting] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, columns: Columns, size: int) -> Columns:
        request = _Waiting(columns, size, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await request.answer
        finally:
            self._waiting = deque(other for other in self._waiting if other is not request)

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            while self._waiting and _fits([*batch, self._waiting[0]]):
                batch.append(self._waiting.popleft())
            await self._answer(batch)

    async def _answer(self, batch: list[_Waiting]) -> None:
        joined = {
            name: [v for request in batch for v in request.columns[name]]
            for name in batch[0].columns
        }
        try:
            outputs = await asyncio.to_thread(self._compute, joined, batch)
        except _Abandoned:
            return
        except Exception as error:
            if len(batch) > 1:  # one request's mistake must not fail the others, nor show to them
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        remaining = {name: iter(column) for name, column in outputs.items()}
        for request in batch:
            outputs_of_request = {
                name: list(islice(rest, request.examples)) for name, rest in remaining.items()
            }
            if not request.answer.done():
                request.answer.set_result(outputs_of_request)

    def _compute(self, columns: Columns, batch: list[_Waiting]) -> Columns:
        def pause() -> None:
            self._turns.give_way()
            if all(request.answer.done() for request in batch):
                raise _Abandoned

        with self._turns, pausing_with(pause):
            return self._predict(columns)


def _fits(batch: list[_Waiting]) -> bool:
    examples, size = (
        sum(request.examples for request in batch),
        sum(request.size for request in batch),
    )
    return examples <= BATCH_EXAMPLES and size <= BATCH_BYTES
