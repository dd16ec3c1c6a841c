"""Catalogue entry -> verified local files.

The catalogue is `configs/datasets/<dataset>.yaml`. The cache and a mirror both hold
`<dataset>/<file name>`. A file reaches its place in the cache only once it is verified.
"""

import difflib
import email.utils
import hashlib
import http.client
import os
import re
import shutil
import tarfile
import time
import urllib.error
import urllib.request
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath

import platformdirs
import yaml
from filelock import FileLock
from tqdm import tqdm

CATALOGUE = Path(__file__).with_name("configs") / "datasets"
USER_AGENT = "transfer-pipeline/0.1"
TIMEOUT_SECONDS = 10
RETRY_PAUSES = (0.5, 1.5)
LONGEST_ASKED_PAUSE = 300
MAX_BYTES = 50 * 2**30
MAX_ARCHIVE_MEMBERS = 200_000


class DownloadError(Exception):
    """A data set that is unknown, or can't be fetched or trusted."""


@dataclass(frozen=True)
class Part:
    """One readable piece of a data set: a file, or the `member` (a glob) of an archive.

    `sha1_list` is the URL of the host's own checksums, for a file that changes.
    """

    dataset: str
    file: str
    url: str
    sha256: str | None = None
    member: str | None = None
    sha1_list: str | None = None
    asks_for_contact: bool = False


@dataclass(frozen=True)
class Dataset:
    """One catalogue file. `patterns` describe parts too many to list."""

    name: str
    title: str
    licence: str
    credit: str
    parts: dict[str, dict[str, str]]
    patterns: dict[str, dict[str, str]] = field(default_factory=dict)
    default: bool = False
    asks_for_contact: bool = False

    def part(self, name: str) -> Part:
        """The part called `name`."""
        if name in self.parts:
            return self._part(self.parts[name])
        for pattern, template in self.patterns.items():
            if match := re.fullmatch(pattern, name):
                groups = match.groupdict("")
                return self._part({key: text.format(**groups) for key, text in template.items()})
        raise DownloadError(f"'{self.name}' has no part '{name}'. {_choices(name, self.parts)}")

    def select(self, prefix: str) -> list[Part]:
        """The parts named `prefix` or `prefix/...`; all listed ones for an empty prefix."""
        below = [name for name in self.parts if not prefix or name.startswith(f"{prefix}/")]
        is_part = any(re.fullmatch(pattern, prefix) for pattern in self.patterns)
        names = [*below, prefix] if is_part or not below else below
        return list(map(self.part, names))

    def _part(self, entry: dict[str, str]) -> Part:
        entry = {"file": entry["url"].rpartition("/")[2], **entry}
        return Part(self.name, asks_for_contact=self.asks_for_contact, **entry)


@cache
def catalogue() -> dict[str, Dataset]:
    """Every known data set, by name."""
    datasets = {}
    for path in sorted(CATALOGUE.glob("*.yaml")):
        try:
            datasets[path.stem] = Dataset(path.stem, **yaml.safe_load(path.read_bytes()))
            datasets[path.stem].select("")
        except (TypeError, KeyError, yaml.YAMLError) as error:
            raise DownloadError(f"{path} is not a valid catalogue entry: {error}") from error
    return datasets


def dataset(name: str) -> Dataset:
    """The data set called `name`."""
    known = catalogue()
    if name not in known:
        raise DownloadError(f"The catalogue has no data set '{name}'. {_choices(name, known)}")
    return known[name]


def is_reference(source: str) -> bool:
    """Whether `source` has the form `dataset:part`, and so is not a path."""
    return re.fullmatch(r"[A-Za-z][\w-]+:[^\\/].*", source) is not None


def is_on_hub(source: str) -> bool:
    """Whether `source` names files on the Hugging Face Hub, and so is not a path."""
    return source.startswith("hf://")


def find(reference: str) -> Part:
    """The part that `dataset:part` names."""
    name, _, part = reference.partition(":")
    return dataset(name).part(part)


def home() -> Path:
    """The cache folder."""
    folder = os.environ.get("PIPELINE_HOME") or platformdirs.user_cache_dir("transfer-pipeline")
    return Path(folder).expanduser().resolve()


def cache_path(part: Part) -> Path:
    """Where the file that holds `part` is kept."""
    return home() / part.dataset / part.file


def is_cached(part: Part) -> bool:
    """Whether `fetch` needs no network for it."""
    path = cache_path(part)
    is_verified = path.is_file() and sha256(path) == _expected_checksum(part, path)
    return is_verified and (not part.member or _beside(path, "unpacked").is_dir())


def fetch(part: Part, mirror: str | None = None) -> Path:
    """The local path of `part`, downloaded and unpacked if the cache lacks it."""
    path = cache_path(part)
    unpacked = _beside(path, "unpacked")
    if not is_cached(part):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(path, "lock")):
            if not is_cached(part):  # unless another process fetched it while we waited
                _install(part, path, mirror or os.environ.get("PIPELINE_MIRROR"))
    if not part.member:
        return path
    members = [m for m in sorted(unpacked.glob(part.member)) if m.parent.name[0] != "."]
    if not members:
        raise DownloadError(f"{path} holds no '{part.member}'. See what it holds in {unpacked}.")
    return members[0] if len(members) == 1 else _folder_of(members, unpacked)


def sha256(path: Path) -> str:
    """The checksum of a file."""
    return _digest(path, "sha256")


def _folder_of(members: list[Path], unpacked: Path) -> Path:
    """A folder with these files and no other of their kind: train parts, without dev and test."""
    common = Path(os.path.commonpath(members))
    if set(common.glob(f"*{members[0].suffix}")) <= set(members):
        return common
    folder = unpacked / f".{members[0].stem}-and-later-parts"
    with FileLock(_beside(unpacked, "lock")):
        if not folder.is_dir():
            staging = _beside(folder, "partial")
            staging.mkdir(exist_ok=True)
            for member in members:
                shutil.copyfile(member, staging / member.name)
            staging.rename(folder)
    return folder


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


def _expected_checksum(part: Part, path: Path) -> str | None:
    first_seen = _beside(path, "sha256")
    return part.sha256 or (first_seen.read_text().strip() if first_seen.exists() else None)


def _address(part: Part, mirror: str | None) -> str:
    if not mirror:
        return part.url
    if "://" not in mirror:
        mirror = Path(mirror).expanduser().resolve().as_uri()
    return f"{mirror.rstrip('/')}/{part.dataset}/{part.file}"


def _user_agent(part: Part, mirror: str | None) -> str:
    """The user's address goes only to a host that demands one."""
    if mirror or not part.asks_for_contact:
        return USER_AGENT
    contact = os.environ.get("PIPELINE_CONTACT", "").strip()
    if not re.fullmatch(r"[ -~]+", contact):
        raise DownloadError(
            f"The host of {part.file} blocks programs that name no contact. Set PIPELINE_CONTACT "
            f"to your e-mail address or a URL, in ASCII. Or fetch {part.url} yourself, and put it "
            f"at {cache_path(part)}."
        )
    return f"{USER_AGENT} ({contact})"


def _with_listed_sha1(part: Part, mirror: str | None) -> tuple[Part, str | None]:
    """Where to fetch a file that changes, and its checksum by the host's own list.

    While Wikimedia writes a new dump, its `latest` list and its `latest` file are of different
    dates. So the file is fetched by its date: the newest one whose list has it.
    """
    if not part.sha1_list:
        return part, None
    list_file = part.sha1_list.rpartition("/")[2]
    has_dates = not mirror and "/latest/" in part.url
    name = re.escape(part.file).replace("latest", r"(latest|\d{8})")
    for url in _sha1_lists(part, has_dates):
        try:
            listing = _fetch_text(replace(part, url=url, file=list_file), mirror)
        except DownloadError as error:
            if url == part.sha1_list or getattr(error.__cause__, "code", None) != 404:
                raise
            continue  # a dump that has just begun has no list yet
        if found := re.search(rf"^([0-9a-f]{{40}}) +{name}$", listing, re.MULTILINE):
            # It stays in the cache, so that a copy of the cache is a mirror.
            cache_path(replace(part, file=list_file)).write_text(listing, "latin-1")
            dated = replace(part, url=part.url.replace("latest", found[2])) if has_dates else part
            return dated, found[1]
    raise DownloadError(
        f"{_address(replace(part, url=part.sha1_list, file=list_file), mirror)} has no checksum "
        f"for {part.file}, which may not be finished. Name an earlier date, or try again later."
    )


def _sha1_lists(part: Part, has_dates: bool) -> Iterator[str]:
    assert part.sha1_list is not None
    yield part.sha1_list
    if has_dates:
        folder = part.url.partition("latest/")[0]
        index = _fetch_text(replace(part, url=folder, file=f"{part.file}.dates"), None)
        for date in sorted(set(re.findall(r"\b(\d{8})/", index)), reverse=True):
            yield part.sha1_list.replace("latest", date)


def _fetch_text(part: Part, mirror: str | None) -> str:
    partial = _beside(cache_path(part), "partial")
    partial.unlink(missing_ok=True)
    try:
        _transfer_with_retries(part, mirror, partial)
        return partial.read_text("latin-1")
    finally:
        partial.unlink(missing_ok=True)


def _install(part: Part, path: Path, mirror: str | None) -> None:
    expected = _expected_checksum(part, path)
    if path.is_file():  # put there by hand, or changed since: either way not ours to delete
        _accept(part, path, path, expected, str(path), "Replace or delete that file.")
        return
    partial = _beside(path, "partial")
    if part.sha1_list:  # the host's word goes before that of a copy that was deleted
        expected = None
    if not expected:  # nothing could show that the old bytes belong to the same file
        partial.unlink(missing_ok=True)
    part, sha1 = _with_listed_sha1(part, mirror)
    resumed, url = partial.exists(), _address(part, mirror)
    remedy = "Try again, or name a source with --mirror."
    if expected and not part.sha256:
        remedy = (
            "That is the checksum of the copy that was fetched first. If the host has changed or "
            f"recompressed the file, delete {_beside(path, 'sha256')} to accept the new one."
        )
    _transfer_with_retries(part, mirror, partial)
    if resumed and sha256(partial) != expected:
        partial.unlink()
        _transfer_with_retries(part, mirror, partial)
    try:
        if sha1 and _digest(partial, "sha1") != sha1:
            raise DownloadError(f"Checksum error for {url}: its host lists sha1 {sha1}. Try again.")
        _accept(part, partial, path, expected, url, remedy)
    except DownloadError:
        partial.unlink()
        raise
    partial.replace(path)


def _accept(
    part: Part, file: Path, path: Path, expected: str | None, source: str, remedy: str
) -> None:
    """Verify and unpack `file`, and record its checksum if none is known."""
    checksum = sha256(file)
    with file.open("rb") as stream:
        head = stream.read(256).lstrip().lower()
    is_page = head.startswith((b"<!doctype html", b"<html"))
    if checksum != expected if expected else is_page or not head:
        wanted = f"sha256 {expected}" if expected else "a data file"
        received = "a web page" if is_page else f"{file.stat().st_size} bytes"
        raise DownloadError(
            f"Checksum error for {source}: expected {wanted}, got {received} with sha256 "
            f"{checksum}. {remedy}"
        )
    try:
        if part.member:
            _unpack(file, _beside(path, "unpacked"))
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise DownloadError(f"Refused the archive {source}: {error}. {remedy}") from error
    if not expected:
        _beside(path, "sha256").write_text(f"{checksum}\n")


def _transfer_with_retries(part: Part, mirror: str | None, partial: Path) -> None:
    url, agent, destination = _address(part, mirror), _user_agent(part, mirror), cache_path(part)
    pauses = iter(RETRY_PAUSES)
    furthest = _size(partial)
    while True:
        try:
            _transfer(url, agent, partial)
            return
        except (OSError, http.client.HTTPException, ValueError) as error:
            if _size(partial) > furthest:  # a connection that makes headway earns more tries
                furthest, pauses = _size(partial), iter(RETRY_PAUSES)
            pause = next(pauses, None)
            if pause is None or not _may_pass(error):
                raise DownloadError(
                    f"Could not download {destination.name} from {url}: "
                    f"{error.reason if type(error) is urllib.error.URLError else error}. "
                    f"Put the file at {destination}, or pass --mirror with a URL or folder "
                    f"that holds {destination.parent.name}/{destination.name}."
                ) from error
            time.sleep(max(pause, _asked_pause(error)))


def _may_pass(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        is_passing = error.code >= 500 or error.code in (408, 416, 429)
        return is_passing and _asked_pause(error) <= LONGEST_ASKED_PAUSE
    if isinstance(error, urllib.error.URLError):  # no connection was made at all
        return isinstance(error.reason, ConnectionResetError | TimeoutError)
    return isinstance(error, ConnectionError | TimeoutError | http.client.HTTPException)


def _asked_pause(error: Exception) -> float:
    """The seconds of a `Retry-After` header, which holds either those or a date."""
    asked = (getattr(error, "headers", None) or {}).get("Retry-After", "").strip()
    if asked.isdecimal():
        return int(asked)
    date = email.utils.parsedate_tz(asked)
    return email.utils.mktime_tz(date) - time.time() if date else 0


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _transfer(url: str, agent: str, partial: Path) -> None:
    """Append what `partial` lacks, or start again if the server can't resume."""
    have = _size(partial)
    headers = {"User-Agent": agent} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        request = urllib.request.Request(url, headers=headers)
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink(missing_ok=True)
        raise
    with response:
        if url.startswith("https:") and not response.url.startswith("https:"):
            raise ValueError(f"it redirects to {response.url}, which is not encrypted")
        if not response.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
            have = 0
        length = response.headers.get("Content-Length")
        total = have + int(length) if length else None
        bar = tqdm(desc=partial.stem, total=total, initial=have, unit="B", unit_scale=True)
        with bar, partial.open("ab" if have else "wb") as file:
            while chunk := response.read1(2**20):
                have += file.write(chunk)
                bar.update(len(chunk))
                if max(have, total or 0) > MAX_BYTES:
                    raise ValueError(f"it is over the limit of {MAX_BYTES // 2**30} GiB")
    if total is not None and have < total:
        raise ConnectionError(f"the connection closed after {have} of {total} bytes")


def _unpack(archive: Path, folder: Path) -> None:
    staging = _beside(folder, "partial")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        with tarfile.open(archive) as tar:
            size = 0
            for count, member in enumerate(tar, 1):
                size += member.size
                if size > MAX_BYTES or count > MAX_ARCHIVE_MEMBERS:
                    raise tarfile.TarError("it is over the limit on unpacked size or members")
                for name in map(PurePosixPath, (member.name, member.linkname)):
                    if name.is_absolute() or ".." in name.parts:
                        raise tarfile.TarError(f"'{member.name}' points outside its folder")
                tar.extract(member, staging, filter="data")
        shutil.rmtree(folder, ignore_errors=True)
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _choices(name: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name.lower(), list(valid), n=1)
    return (f"Did you mean '{nearest[0]}'? " if nearest else "") + f"Valid: {', '.join(valid)}."
