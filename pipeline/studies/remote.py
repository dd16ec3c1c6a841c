"""What runs on a Ray worker, which shares no disk with the driver. Files travel as tar archives.

Ray puts the driver's working folder on the import path, so each task first takes it off.
"""

import io
import os
import tarfile
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import ray
from filelock import FileLock

from pipeline import __version__, remove_from_import_path
from pipeline.config.variables import escaped
from pipeline.runs.files import LOCK, atomic, remove, write_json
from pipeline.runs.folder import Run
from pipeline.studies import worker

_SIGNALLED = 128


class Driver(NamedTuple):
    """The driver's working folder and release."""

    folder: str
    version: str


class Parcel(NamedTuple):
    """A file or folder called `name`, packed in Ray's object store. `key` follows its content."""

    name: str
    key: str
    archive: Any


class Order(NamedTuple):
    """One trial. `inputs` are the local files of `config`, and `begun` is its run so far."""

    sweep: str
    name: str
    key: str
    config: dict[str, Any]
    inputs: dict[str, Parcel]
    begun: Parcel | None
    keep_model: bool
    environment: dict[str, str]


class Outcome(NamedTuple):
    """A trial's log, and its packed run or why there is none."""

    log: str
    run: bytes | None
    error: str | None


def pack(path: Path) -> bytes:
    """A file or folder as an archive."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
        archive.add(path, "content", filter=lambda m: None if m.name.endswith(f"/{LOCK}") else m)
    return buffer.getvalue()


def unpack(packed: bytes, path: Path) -> None:
    """Make `path` what was packed. It appears only when whole."""
    with atomic(path) as partial, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
        Path(folder, "content").rename(partial)


def train(order: Order, driver: Driver) -> Outcome:
    """Train in this node's cache, where a retry on the same node finds the checkpoints."""
    cache = _enter(driver) / "ray"
    scratch = cache / "trials" / order.key
    run = Run(scratch / order.sweep / order.name)
    scratch.mkdir(parents=True, exist_ok=True)
    os.chdir(scratch)
    if order.begun and not run.exists():
        unpack(ray.get(order.begun.archive), run.folder)
    paths = {path: str(_received(parcel, cache)) for path, parcel in order.inputs.items()}
    config, log = scratch / f"{order.name}.json", scratch / "log"
    write_json(config, escaped(_replaced(order.config, paths)))
    arguments = [str(config), "--run-dir", str(run.folder), "--resume"]
    arguments.append("--trust-code")  # the driver has loaded this config, and so trusts its code
    code = worker.train(arguments, log, order.environment)
    if code > _SIGNALLED:  # it stopped at a checkpoint: die, so that Ray tries it again
        os._exit(code)
    error = worker.cause(code, log)
    text = log.read_text(encoding="utf-8", errors="replace")
    if error is not None:
        log.unlink()
        return Outcome(text, None, error)
    if not order.keep_model:
        run.drop_model()
    packed = pack(run.folder)
    os.chdir(cache)
    remove(scratch)
    return Outcome(text, packed, None)


def provide(part: dict[str, Any], archive: list[Any], driver: Driver) -> None:
    """Put a catalogue file into this node's cache, verified as a download is."""
    home = _enter(driver)
    import download

    wanted = download.Part(**part)
    if download.is_cached(wanted):
        return
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as mirror:
        unpack(ray.get(archive[0]), Path(mirror, wanted.dataset, wanted.file))
        download.fetch(wanted, mirror)


def _enter(driver: Driver) -> Path:
    """Get ready to work for `driver`, and return this node's cache folder."""
    if driver.version != __version__:
        raise RuntimeError(f"This node has release {__version__}. Install {driver.version} on it.")
    remove_from_import_path(driver.folder)
    import download

    os.environ["PIPELINE_HOME"] = str(download.home())  # a relative one would move with `chdir`
    return download.home()


def _received(parcel: Parcel, cache: Path) -> Path:
    path = cache / "inputs" / parcel.key / parcel.name
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "inputs" / f"{parcel.key}.lock"):
        if not path.exists():
            unpack(ray.get(parcel.archive), path)
    return path


def _replaced(value: Any, paths: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, paths) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, paths) for item in value]
    return paths.get(value, value) if isinstance(value, str) else value
