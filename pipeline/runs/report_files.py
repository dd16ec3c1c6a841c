"""Writing a report's files. They replace only what is still as an earlier report wrote it.

A hidden listing in the folder has the checksum of each such file.
"""

import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path

from pipeline.contracts.folders import RUN_MANIFEST, SWEEP_INDEX, has_format_stamp
from pipeline.errors import UserError
from pipeline.runs.files import atomic, write_json
from pipeline.runs.folder import REPORT_LISTING

log = logging.getLogger(__name__)

PAGE = "report.html"
_REPORT_FILES = (PAGE, "results.csv", "results.md", "results.tex", "plots/*.by.*.??g")


def write_report(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of `files`, which go by their paths within `folder`; or raise, and write none."""
    replaceable = _written_earlier(folder)
    for name, content in files.items():
        path = folder / name
        is_same = path.is_file() and path.read_bytes() == content
        if path.exists() and name not in replaceable and not is_same:
            raise UserError(
                f"{path} is not as a report left it, and nothing was replaced. Move it, or name "
                "another folder with `report --output`."
            )
    # Listed first and with both checksums, so that the files are ours wherever a crash comes.
    checksums = {name: [checksum] for name, checksum in replaceable.items()}
    for name, content in files.items():
        checksums.setdefault(name, []).append(_checksum(content))
    write_json(folder / REPORT_LISTING, checksums)
    for name, content in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(content)
    log.info("Wrote %s", folder / PAGE)


def clear_report(folder: Path) -> None:
    """Delete a report that is about to be out of date."""
    for name in _written_earlier(folder):
        (folder / name).unlink()


def _written_earlier(folder: Path) -> dict[str, str]:
    """The checksum of each file that is still as a report left it."""
    paths = [path for pattern in _REPORT_FILES for path in folder.glob(pattern) if path.is_file()]
    found = {path.relative_to(folder).as_posix(): _checksum(path.read_bytes()) for path in paths}
    try:
        listed = json.loads((folder / REPORT_LISTING).read_bytes())
    except (FileNotFoundError, ValueError):
        # Format 1 kept no listing, and its reports are in their run's or sweep's own folder.
        return found if _is_of_format_1(folder) else {}
    return {name: checksum for name, checksum in found.items() if checksum in listed.get(name, ())}


def _is_of_format_1(folder: Path) -> bool:
    indexes = filter(has_format_stamp, (folder / SWEEP_INDEX, folder / RUN_MANIFEST))
    return any(json.loads(index.read_bytes())["format_version"] == 1 for index in indexes)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
