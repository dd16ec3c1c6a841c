"""A source `hf://datasets/OWNER/NAME[@REVISION]/PATH` -> its files in Hugging Face's cache."""

import hashlib
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import download
from pipeline.errors import UserError

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repository>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/\w+|[^/]+))?/(?P<path>[^/].*?)/?"
)
_SHORT_REVISIONS = {"~parquet": "refs/convert/parquet"}


def fetch_from_hub(source: str) -> Path:
    """PATH is a file, a folder or a pattern such as `data/train-*`. Several files give a folder."""
    from huggingface_hub import snapshot_download  # slow to import

    address = _ADDRESS.fullmatch(source)
    if not address or ".." in address["path"].split("/"):
        raise UserError(
            f"{source}: write hf://datasets/OWNER/NAME/PATH, with a file, a folder or a pattern "
            "such as data/train-*.parquet as PATH. NAME@REVISION names a commit or a branch."
        )
    path, revision = address["path"], unquote(address["revision"] or "main")
    try:
        folder = snapshot_download(
            address["repository"],
            repo_type="dataset",
            revision=_SHORT_REVISIONS.get(revision, revision),
            allow_patterns=[path, f"{path}/*"],
        )
    except Exception as error:  # the library lets its HTTP client's errors through
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"can't fetch {source}: {cause} Check the name. For a private or gated data set, run "
            "`hf auth login` first."
        ) from error
    matches = sorted(Path(folder).glob(path))
    if not matches:
        raise UserError(f"{address['repository']} has no file '{path}'. See its page on the Hub.")
    return matches[0] if len(matches) == 1 else _folder_of(matches, Path(folder))


def _folder_of(matches: list[Path], snapshot: Path) -> Path:
    """A folder with just these files: the snapshot may also hold those of another split."""
    names = [match.relative_to(snapshot) for match in matches if match.is_file()]
    key = hashlib.sha256(ascii([snapshot, names]).encode()).hexdigest()[:32]
    folder = download.home() / "hub" / key
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if not (copy := folder / "--".join(name.parts)).exists():
            with TemporaryDirectory(prefix=".", dir=folder.parent) as staging:
                Path(shutil.copyfile(snapshot / name, Path(staging, "file"))).replace(copy)
    return folder
