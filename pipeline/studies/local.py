"""Trials on this machine: one on each GPU, or on each share of the CPU's cores."""

import logging
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.errors import UserError
from pipeline.studies import worker

if TYPE_CHECKING:  # a trial's process imports this file before its environment is set
    from pipeline.studies.planning import Job

log = logging.getLogger(__name__)

STATUS_SECONDS = 30
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Environment = Mapping[str, str]


class _Running(NamedTuple):
    job: "Job"
    process: BaseProcess
    environment: Environment


def local_slots(cpus: float | None = None, gpus: float | None = None) -> list[Environment]:
    """For each trial that can run at once, the environment that gives it its share.

    `cpus` and `gpus` are what one trial takes: by default a GPU, or without any, all cores.
    """
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    cores = torch.get_num_threads()
    if (gpus and not count) or (cpus and cpus > cores):
        raise UserError(
            f"There are {cores} CPUs and {count} GPUs to use here. Lower --cpus or --gpus."
        )
    most = int(cores / max(cpus, 1)) if cpus else None
    if count and gpus != 0:
        devices = visible.split(",")[:count] if visible else [*map(str, range(count))]
        devices = (devices * int(min(1 / (gpus or 1), cores)))[:most]
    else:
        devices = [""] * (most or 1)
    threads = {name: str(math.ceil(cpus)) for name in _THREAD_SETTINGS} if cpus else {}
    return [{"CUDA_VISIBLE_DEVICES": device, **threads} for device in devices]


class LocalRunner:
    """`folder` is the sweep's, where the logs go."""

    def __init__(self, folder: Path, slots: Sequence[Environment]) -> None:
        self._folder, self._slots = folder, slots

    def run(self, jobs: Sequence["Job"]) -> Generator[tuple["Job", str | None], None, None]:
        """Each job as it ends, with why it failed. Closing it stops the rest at a checkpoint."""
        waiting, free = deque(jobs), deque(self._slots)
        running: dict[int, _Running] = {}
        try:
            while waiting or running:
                while waiting and free:
                    started = self._start(waiting.popleft(), free.popleft())
                    running[started.process.sentinel] = started
                ended = wait(list(running), STATUS_SECONDS)
                for job, _, _ in () if ended else running.values():
                    log.info("%s: %s", job.name, worker.last_line(job.log(self._folder)))
                for sentinel in [sentinel for sentinel in running if sentinel in ended]:
                    job, process, environment = running.pop(sentinel)
                    process.join()
                    free.append(environment)
                    yield job, worker.cause(process.exitcode or 0, job.log(self._folder))
        finally:
            for started in running.values():
                started.process.terminate()
            for started in running.values():
                started.process.join()

    def _start(self, job: "Job", environment: Environment) -> _Running:
        from accelerate.utils import patch_environment

        mode = "--overwrite" if job.state == "changed" else "--resume"
        arguments = [str(job.write_config(self._folder)), "--run-dir", str(job.run.folder), mode]
        with patch_environment(**environment):  # libraries read it as they are imported
            process: BaseProcess = _starter(environment).Process(
                target=_train, args=(arguments, job.log(self._folder), dict(os.environ))
            )
            process.start()
        log.info("%s: started. Its log is %s", job.name, job.log(self._folder))
        return _Running(job, process, environment)


def _starter(environment: Environment) -> Any:
    """A small trial takes less time than importing torch, so where it is safe that is done once."""
    if sys.platform != "linux" or environment["CUDA_VISIBLE_DEVICES"]:
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(["torch", "torch._dynamo"])
    return multiprocessing.get_context("forkserver")


def _train(arguments: list[str], log: Path, environment: Environment) -> None:
    threading.Thread(target=_stop_with_the_sweep, daemon=True).start()
    sys.exit(worker.train(arguments, log, environment))


def _stop_with_the_sweep() -> None:
    """Even after `kill -9`: an orphan would keep its device, and the lock on its run."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
