import gzip
import hashlib
import io
import socket
import tarfile
import threading
import time
import urllib.error
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import download
from download import DownloadError, Part
from tests.support import toy
from tests.support.language import write

CONTENT = bytes(range(250)) * 4


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        server.agents.add(self.headers["User-Agent"])
        server.on_request()
        content = server.files.get(self.path)
        if server.errors or content is None:
            return self.send_error(server.errors.pop() if server.errors else 404)
        wanted = self.headers["Range"] if server.resumes else None
        start = int(wanted[6:-1]) if wanted else 0
        if start >= len(content):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        return self.wfile.write(content[start:][: server.cuts.pop() if server.cuts else None])

    def end_headers(self):
        if b" 429 " in self._headers_buffer[0]:
            self.send_header("Retry-After", "5")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.cuts, server.errors = {}, [], [], []
    server.resumes, server.on_request = True, lambda: None
    server.agents = set()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("PIPELINE_MIRROR", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    yield server
    server.shutdown()
    server.server_close()


def offer(server, content=CONTENT, name="x.bin", member=None):
    server.files[f"/set/{name}"] = content
    return Part(
        "set", name, f"{server.url}/set/{name}", hashlib.sha256(content).hexdigest(), member
    )


def archive(files, **link):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            for key, value in link.items():
                setattr(member, key, value)
            tar.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def test_a_cut_connection_is_resumed_and_nothing_shows_until_it_is_verified(server):
    part, early = offer(server), []
    server.cuts = [100] * 4 + [400]
    server.on_request = lambda: early.append(Path("cache/set/x.bin").exists())
    assert download.fetch(part).read_bytes() == CONTENT
    assert [wanted for _, wanted in server.requests[:3]] == [None, "bytes=400-", "bytes=500-"]
    assert not any(early)


def test_a_server_that_cannot_resume(server):
    server.cuts, server.resumes = [400], False
    assert download.fetch(offer(server)).read_bytes() == CONTENT


@pytest.mark.parametrize(
    "leftover", [b"stale", CONTENT, CONTENT * 2], ids=["stale", "whole", "long"]
)
def test_what_an_earlier_attempt_left(server, leftover):
    Path("cache/set").mkdir(parents=True)
    Path("cache/set/x.bin.partial").write_bytes(leftover)
    assert download.fetch(offer(server)).read_bytes() == CONTENT


def test_passing_errors_are_retried_but_not_for_ever(server):
    server.errors = [503, 500]
    assert download.fetch(offer(server)).read_bytes() == CONTENT
    server.errors = [503] * 9
    with pytest.raises(DownloadError, match="503"):
        download.fetch(offer(server, name="y.bin"))
    assert len(server.requests) == 6


@pytest.mark.parametrize("is_known", [True, False])
def test_a_web_page_in_place_of_an_archive(server, is_known):
    part = offer(server, name="x.tar.gz", member="a")
    server.files["/set/x.tar.gz"] = b"<!DOCTYPE html><html>Please log in</html>"
    with pytest.raises(DownloadError, match=f"Checksum error for {part.url}.*a web page"):
        download.fetch(part if is_known else replace(part, sha256=None))
    assert not [path for path in Path("cache/set").iterdir() if path.suffix != ".lock"]


def test_the_cache_needs_no_request_and_is_verified(server):
    part = offer(server, archive({"top/a.json": b"{}"}), "x.tar.gz", "*/a.json")
    assert download.fetch(part) == download.fetch(part)
    assert len(server.requests) == 1
    Path("cache/set/x.tar.gz").write_bytes(b"mine")
    with pytest.raises(DownloadError, match=r"Checksum error.*delete that file"):
        download.fetch(part)
    assert Path("cache/set/x.tar.gz").read_bytes() == b"mine"


def test_an_unknown_checksum_is_recorded_then_enforced(server):
    part = offer(server)
    path = download.fetch(replace(part, sha256=None))
    assert Path("cache/set/x.bin.sha256").read_text().strip() == part.sha256
    path.unlink()
    server.files["/set/x.bin"] = b"something else"
    with pytest.raises(DownloadError, match=r"Checksum error.*delete .*x\.bin\.sha256"):
        download.fetch(replace(part, sha256=None))
    Path("cache/set/x.bin.sha256").unlink()
    assert download.fetch(replace(part, sha256=None)).read_bytes() == b"something else"


def test_no_network_and_then_a_file_placed_by_hand(cli, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        place = tmp_path / "cache" / "sgd" / "sgd.tar.gz"
        cli("download", "sgd", "--mirror", mirror).fails_with("sgd.tar.gz", str(place), "--mirror")
        cli("train", "squad_mbert_en_ru").fails_with("train-v1.1.json", "--mirror")
        place.write_bytes(archive({"sgd/dev/schema.json": b"[]"}))
        assert Path(cli("download", "sgd:dev").out.strip(), "schema.json").exists()


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("../outside", {}),
        ("{tmp}/outside", {}),
        ("link", {"type": tarfile.SYMTYPE, "linkname": "../../outside"}),
        ("link", {"type": tarfile.LNKTYPE, "linkname": "../outside"}),
        ("pipe", {"type": tarfile.FIFOTYPE}),
    ],
)
def test_an_archive_that_reaches_outside(server, tmp_path, name, link):
    content = archive({name.format(tmp=tmp_path): b""}, **link)
    with pytest.raises(DownloadError, match="Refused the archive"):
        download.fetch(offer(server, content, "x.tar.gz", "*"))
    assert not list(tmp_path.rglob("outside")) + list(tmp_path.rglob("*unpacked*"))


def test_the_size_limit(server, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 900)
    for part in (offer(server), offer(server, archive({"a": bytes(5000)}), "x.tar.gz", "a")):
        with pytest.raises(DownloadError, match="over the limit"):
            download.fetch(part)


def test_two_processes_download_once(server):
    server.files["/ud/ru_gsd-ud-train.conllu"] = CONTENT
    server.on_request = lambda: time.sleep(1.5)
    processes = [toy.spawn("download", "ud:Russian-GSD/train") for _ in range(2)]
    assert [Path(toy.finish(p).strip()).read_bytes() for p in processes] == [CONTENT] * 2
    assert len(server.requests) == 1


def test_any_treebank_by_name_from_a_mirror_folder(cli):
    Path("disk/ud").mkdir(parents=True)
    files = {f"UD_Finnish-TDT-r2.16/fi_tdt-ud-{split}.conllu": b"1" for split in ("train", "dev")}
    Path("disk/ud/UD_Finnish-TDT-r2.16.tar.gz").write_bytes(archive(files))
    assert cli("download", "ud:Finnish-TDT", "--mirror", "disk").out.endswith("TDT-r2.16\n")
    assert cli("download", "ud:Finnish-TDT/dev").out.endswith("fi_tdt-ud-dev.conllu\n")
    cli("download", "ud:Finnish-TDT/test").fails_with("holds no")


def test_the_catalogue(cli, server):
    listing = cli("download", "--list").out
    assert listing.count("licence:") == len(download.catalogue()) == 11
    cli("download", "sqad").fails_with("Did you mean 'squad'")
    assert cli("download").code == 2
    asked = {path.split("/")[1] for path, _ in server.requests}
    assert asked == {"squad", "sberquad", "drcd", "sgd", "ud"}
    for dataset in download.catalogue().values():
        assert all(part.url.startswith("https://") for part in dataset.select(""))


def test_the_catalogues_checksums_match_the_real_files(cli, server, shared):
    for file in (shared / "data").rglob("*.*"):
        dataset, name = file.relative_to(shared / "data").parts[0], file.name.removesuffix(".gz")
        if dataset in ("squad", "drcd", "xquad", "ukrainian", "ud") and file.is_file():
            unpack = gzip.decompress if file.suffix == ".gz" else bytes
            server.files[f"/{dataset}/{name}"] = unpack(file.read_bytes())
    treebanks = [
        f"ud:{n}" for n, entry in download.dataset("ud").parts.items() if "sha256" in entry
    ]
    xquad = ["xquad:en", "xquad:ru", "xquad:zh"]
    result = cli(
        "download", "qa_pretrained", "drcd:dev", "drcd:test", *xquad, "ukrainian", *treebanks
    )
    assert (result.code, len(result.out.splitlines())) == (0, 18)
    assert "test.en: 10,570 examples" in cli("check", "qa_pretrained", "--data").out


def test_a_host_that_never_answers_is_retried_for_one_file_only(cli, monkeypatch):
    tried = []

    def silence(url, agent, partial):
        tried.append(url)
        raise urllib.error.URLError(TimeoutError("timed out"))

    monkeypatch.setattr(download, "_transfer", silence)
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    cli("download", "xquad").fails_with("timed out", "Did not try xquad.zh.json")
    assert (len(tried), len(set(tried))) == (3, 1)


def offer_dump(server, listed=CONTENT):
    sha1 = hashlib.sha1(listed).hexdigest()
    server.files["/wikipedia/udmwiki-latest-pages-articles.xml.bz2"] = CONTENT
    server.files["/wikipedia/udmwiki-latest-sha1sums.txt"] = (
        f"{'0' * 40}  udmwiki-20260101-pages-articles-multistream.xml.bz2\n"
        f"{sha1}  udmwiki-20260101-pages-articles.xml.bz2\n"
    ).encode()
    return download.find("wikipedia:udmwiki")


def test_a_dump_is_verified_by_its_hosts_list_and_the_cache_is_a_mirror(server, monkeypatch):
    with pytest.raises(DownloadError, match="Checksum error"):
        download.fetch(offer_dump(server, b"another dump"))
    assert not list(Path("cache").rglob("*.bz2"))
    assert download.fetch(offer_dump(server)).read_bytes() == CONTENT
    download.cache_path(newer := offer_dump(server, b"newer")).unlink()
    server.files[f"/wikipedia/{newer.file}"] = b"newer"
    assert download.fetch(newer).read_bytes() == b"newer"
    monkeypatch.setenv("PIPELINE_HOME", "second")
    assert download.fetch(offer_dump(server), mirror="cache").read_bytes() == b"newer"


def test_the_users_contact_goes_only_to_the_host_that_demands_it(server, monkeypatch):
    part = offer_dump(server)
    host = "https://dumps.wikimedia.org/udmwiki/latest"
    direct = replace(
        part,
        url=part.url.replace(host, f"{server.url}/wikipedia"),
        sha1_list=part.sha1_list.replace(host, f"{server.url}/wikipedia"),
    )
    assert direct.url.startswith(server.url) and direct.sha1_list.startswith(server.url)
    monkeypatch.delenv("PIPELINE_MIRROR")
    monkeypatch.delenv("PIPELINE_CONTACT", raising=False)
    with pytest.raises(DownloadError, match="Set PIPELINE_CONTACT"):
        download.fetch(direct)
    assert not server.requests
    monkeypatch.setenv("PIPELINE_CONTACT", "me@example.org")
    download.fetch(offer(server))
    download.fetch(part, mirror=server.url).unlink()
    assert server.agents == {download.USER_AGENT}
    download.fetch(direct)
    assert f"{download.USER_AGENT} (me@example.org)" in server.agents


def test_the_newest_complete_dump_is_fetched_while_a_newer_is_written(server, monkeypatch):
    monkeypatch.delenv("PIPELINE_MIRROR")
    file, listing = "/wiki/{0}/wiki-{0}-pages.xml.bz2", "/wiki/{0}/wiki-{0}-sha1sums.txt"
    server.files = {
        "/wiki/": b'<a href="20260101/"> <a href="20260120/"> <a href="20260201/">',
        listing.format("latest"): b"0" * 40 + b"  wiki-20260120-stub.xml.gz\n",
        listing.format(20260120): b"0" * 40 + b"  wiki-20260120-stub.xml.gz\n",
        listing.format(20260101): (
            f"{hashlib.sha1(CONTENT).hexdigest()}  wiki-20260101-pages.xml.bz2\n".encode()
        ),
        file.format(20260101): CONTENT,
    }
    url, sha1_list = (server.url + path.format("latest") for path in (file, listing))
    part = Part("wikipedia", "wiki-latest-pages.xml.bz2", url, sha1_list=sha1_list)
    assert download.fetch(part).read_bytes() == CONTENT


def test_a_host_that_asks_for_a_pause_gets_it(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(download.time, "sleep", pauses.append)
    server.errors = [429]
    assert download.fetch(offer(server)).read_bytes() == CONTENT
    assert pauses == [5]


def test_a_train_file_in_parts_comes_whole_and_without_dev_and_test():
    names = [f"xx_big-ud-{part}.conllu" for part in ("train-a", "train-b", "dev", "test")]
    files = {f"UD_Test-Big-r2.16/{name}": b"1" for name in names}
    write("mirror/ud/UD_Test-Big-r2.16.tar.gz", archive(files))
    for _ in range(2):
        folder = download.fetch(download.find("ud:Test-Big/train"))
        assert sorted(file.name for file in folder.iterdir()) == names[:2]
    assert download.fetch(download.find("ud:Test-Big/dev")).name == names[2]


def test_all_languages_of_xquad_are_listed_and_fetched(cli):
    assert len(download.dataset("xquad").select("")) == 12
    assert "th, tr, vi" in cli("download", "--list").out


def test_a_treebanks_name_fetches_what_it_means_as_a_source_too():
    assert download.find("ud:Erzya-JR") in download.dataset("ud").select("Erzya-JR")
