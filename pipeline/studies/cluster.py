"""Trials and downloads as tasks of a Ray cluster. Ray schedules them, and retries them."""

import hashlib
import logging
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import download
from pipeline import __version__
from pipeline.config.specs import Config
from pipeline.errors import UserError
from pipeline.runs import lifecycle
from pipeline.runs.folder import Run, default_run
from pipeline.runs.recipe import named_sources, recipe_of, source_checksum
from pipeline.studies import remote
from pipeline.studies.folder import read_study
from pipeline.studies.planning import Job

log = logging.getLogger(__name__)

RETRIES = 3


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be a driver of the cluster at `address`."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise UserError(
            f"--ray {address}: could not join a cluster: {error} Start one with `ray start --head`."
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def distribute(parts: Iterable[download.Part]) -> None:
    """Copy files from this machine's cache into that of every node."""
    task = ray.remote(num_cpus=0)(remote.provide)
    nodes = _nodes()
    for part in {part.url: part for part in parts}.values():
        archive = [ray.put(remote.pack(download.cache_path(part)))]  # in a list, fetched on demand
        copies = [
            task.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            ).remote(asdict(part), archive, _driver())
            for node in nodes
        ]
        for node, copy in zip(nodes, copies, strict=True):
            try:
                ray.get(copy)
            except ray.exceptions.RayError as error:
                where = node["NodeManagerAddress"]
                raise UserError(f"Could not put {part.file} on {where}: {_cause(error)}") from error
        log.info("%s/%s is on all %d nodes.", part.dataset, part.file, len(nodes))


class ClusterRunner:
    """By default a trial takes one GPU; on a cluster without any, the CPUs of its smallest node."""

    def __init__(self, folder: Path, cpus: float | None, gpus: float | None, keep_models: bool):
        self._folder, self._keep_models = folder, keep_models
        self._parcels: dict[Path, remote.Parcel] = {}
        nodes = [node["Resources"] for node in _nodes()]
        self._gpus = float(any(node.get("GPU") for node in nodes)) if gpus is None else gpus
        smallest = min((node["CPU"] for node in nodes if node.get("CPU")), default=1)
        self._cpus = cpus or (1 if self._gpus else smallest)
        log.info("Each trial asks for %g CPUs and %g GPUs.", self._cpus, self._gpus)
        if not any(n.get("CPU", 0) >= self._cpus and n.get("GPU", 0) >= self._gpus for n in nodes):
            log.warning("No node has that much. The trials will wait until one joins.")

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[Job, str | None], None, None]:
        """Each job as it ends, with why it failed. Its run is then on this machine."""
        # `max_calls` gives each trial a new process.
        task = ray.remote(
            num_cpus=self._cpus, num_gpus=self._gpus, max_calls=1, max_retries=RETRIES
        )(remote.train)
        pending = {task.remote(self._order(job), _driver()): job for job in jobs}
        while pending:
            [ended], _ = ray.wait(list(pending), fetch_local=False)
            job = pending.pop(ended)
            try:
                outcome = ray.get(ended)
            except ray.exceptions.RayError as error:
                outcome = remote.Outcome(f"{error}\n", None, _cause(error))
            with job.log(self._folder).open("a", encoding="utf-8") as file:
                file.write(outcome.log)
            if outcome.run:
                self._install(job, outcome.run)
            yield job, outcome.error

    def _order(self, job: Job) -> remote.Order:
        config, study = job.config, read_study(self._folder)
        assert study is not None
        local = [name for name in named_sources(config) if source_checksum(config, name)]
        inputs = {name: self._parcel(config, Path(name)) for name in local}
        for step in config.steps:
            if step.child:
                inputs[str(step.child.path)] = self._parcel(config, default_run(step.child).folder)
        environment = {} if self._gpus else {"CUDA_VISIBLE_DEVICES": ""}
        if mirror := os.environ.get("PIPELINE_MIRROR"):
            environment["PIPELINE_MIRROR"] = mirror if "://" in mirror else os.path.abspath(mirror)
        is_begun = job.state in ("to resume", "to score") and job.run.exists()
        return remote.Order(
            sweep=self._folder.resolve().name,
            name=job.name,
            key=_digest(study.id, job.name, recipe_of(config).training),
            config=config.dump(),
            inputs=inputs,
            begun=self._parcel(config, job.run.folder) if is_begun else None,
            keep_model=self._keep_models or job.run.folder.parent != self._folder,
            environment=environment,
        )

    def _parcel(self, config: Config, path: Path) -> remote.Parcel:
        if path not in self._parcels:
            key = _digest(path.name, source_checksum(config, str(path.resolve())))
            self._parcels[path] = remote.Parcel(path.name, key, ray.put(remote.pack(path)))
        return self._parcels[path]

    def _install(self, job: Job, packed: bytes) -> None:
        """As `--overwrite` does: what was there goes only once the new run is whole."""
        arrived = Run(job.run.folder.with_name(f".{job.name}.incoming"))
        remote.unpack(packed, arrived.folder)
        lifecycle.adopt(job.config, arrived)
        with job.run.locked():
            job.run.discard_successor()
            job.run.successor.take_over(arrived)
            job.run.promote_successor()
        self._parcels.pop(job.run.folder, None)


def _nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _driver() -> remote.Driver:
    return remote.Driver(os.getcwd(), __version__)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]


def _cause(error: Exception) -> str:
    if isinstance(error, ray.exceptions.WorkerCrashedError):
        return f"Its worker died {RETRIES + 1} times. Memory may have run out."
    cause = getattr(error, "cause", error)
    return f"{type(cause).__name__}: {cause}".strip().partition("\n")[0]
