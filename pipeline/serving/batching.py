"""Requests that wait at the same time go through the model together."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from pipeline.contracts import Columns

BATCH_EXAMPLES, BATCH_BYTES = 256, 2**20


class _Waiting(NamedTuple):
    columns: Columns
    size: int
    answer: asyncio.Future[Columns]

    @property
    def examples(self) -> int:
        return len(next(iter(self.columns.values())))


class Batcher:
    """One batch is in the model at a time, in a thread, so the server goes on listening."""

    def __init__(self, predict: Callable[[Columns], Columns]) -> None:
        self._predict = predict
        self._waiting: deque[_Waiting] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, columns: Columns, size: int) -> Columns:
        """The outputs for one request of `size` bytes. If it is cancelled, it is passed over."""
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
            name: [v for one in batch for v in one.columns[name]] for name in batch[0].columns
        }
        try:
            outputs = await asyncio.to_thread(self._predict, joined)
        except Exception as error:
            if len(batch) > 1:  # one request's mistake must not fail the others, nor show to them
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        remaining = {name: iter(column) for name, column in outputs.items()}
        for request in batch:
            own = {name: list(islice(rest, request.examples)) for name, rest in remaining.items()}
            if not request.answer.done():
                request.answer.set_result(own)


def _fits(batch: list[_Waiting]) -> bool:
    examples, size = sum(one.examples for one in batch), sum(one.size for one in batch)
    return examples <= BATCH_EXAMPLES and size <= BATCH_BYTES
