"""`groups.bin`: the sorted checksums of the examples that shaped a run's model."""

from collections.abc import Iterable

from pipeline.contracts.damage import damaged
from pipeline.runs.files import atomic
from pipeline.runs.folder import Run

CHECKSUM_BYTES = 8
_NEGLIGIBLE_CHANCE = 1e-7


def write_seen(run: Run, checksums: Iterable[bytes]) -> None:
    """Replace the run's checksums."""
    with atomic(run.seen_file) as partial:
        partial.write_bytes(b"".join(sorted(checksums)))


def read_seen(run: Run) -> set[bytes] | None:
    """The run's checksums; None if the file is gone."""
    if not run.seen_file.exists():
        return None
    content, manifest = run.seen_file.read_bytes(), run.find_manifest()
    size = manifest.files.get(run.seen_file.name) if manifest else None
    if not (_may_be_whole(content) if size is None else len(content) == size):
        remedy = "Copy it again, or delete it to go on without the overlap check."
        raise damaged(run.seen_file, remedy)
    return {content[at : at + CHECKSUM_BYTES] for at in range(0, len(content), CHECKSUM_BYTES)}


def _may_be_whole(content: bytes) -> bool:
    """For a file whose size was not recorded.

    Checksums are spread evenly, so the last of many lies near the top of their range.
    """
    count, rest = divmod(len(content), CHECKSUM_BYTES)
    reached = int.from_bytes(content[-CHECKSUM_BYTES:]) / 256**CHECKSUM_BYTES
    return not rest and reached**count > _NEGLIGIBLE_CHANCE
