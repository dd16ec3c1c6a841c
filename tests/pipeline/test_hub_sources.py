"""`hf://datasets/...` sources, against a stand-in for the Hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from pipeline import ROOT, UserError
from pipeline.data.hub import fetch_from_hub
from tests.support import language

COMMIT, REPOSITORY = "c" * 40, "shop/reviews"
FILES = {
    "data/train-0.csv": language.table(30, 0).encode(),
    "data/train-1.csv": language.table(30, 1).encode(),
    "data/test-0.csv": language.table(10, 2).encode(),
    "large.bin": b"never fetched",
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.paths.append(path)
        name = path.removeprefix(f"/datasets/{REPOSITORY}/resolve/{COMMIT}/")
        if name in FILES:
            body = FILES[name]
        elif path.startswith(f"/api/datasets/{REPOSITORY}/tree/"):
            entries = [(name, len(body), sha1(body)) for name, body in FILES.items()]
            body = json.dumps(
                [{"type": "file", "path": n, "size": size, "oid": oid} for n, size, oid in entries]
            ).encode()
        elif path.startswith(f"/api/datasets/{REPOSITORY}/"):
            siblings = [{"rfilename": name} for name in FILES]
            body = json.dumps({"id": REPOSITORY, "sha": COMMIT, "siblings": siblings}).encode()
        else:
            body = b""
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{sha1(body)}"')
        self.send_header("X-Repo-Commit", COMMIT)
        if not body:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def sha1(body):
    return hashlib.sha1(body).hexdigest()


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def command(hub, *arguments, **variables):
    """In a process of its own, since huggingface_hub reads its endpoint on import."""
    variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "PYTHONPATH": str(ROOT)}
    variables |= {"HF_HOME": str(Path("hf").resolve()), "HF_HUB_CACHE": str(Path("hf").resolve())}
    return subprocess.run(
        [sys.executable, "-m", "pipeline", *arguments],
        env={**os.environ, "HF_HUB_OFFLINE": "0", **variables},
        capture_output=True,
        text=True,
    )


def test_a_pattern_takes_only_its_own_files_and_is_cached(hub):
    data = f"hf://datasets/{REPOSITORY}/data"
    sets = ["--train", f"{data}/train-*.csv", "--test", f"{data}/test-0.csv"]
    trained = command(hub, "train", "classify_tfidf", *sets, "--json")
    assert trained.returncode == 0, trained.stderr
    scores = json.loads(trained.stdout)["test-0"]
    assert (scores["examples"], scores.get("overlapping_examples", 0)) == (10, 0)
    assert not any(path.endswith("large.bin") for path in hub.paths)
    hub.paths.clear()
    again = ["evaluate", "runs/classify_tfidf", "--test", f"{data}/train-*.csv", "--json"]
    offline = command(hub, *again, HF_HUB_OFFLINE="1")
    assert offline.returncode == 0, offline.stderr
    assert json.loads(offline.stdout)["train"]["overlapping_examples"] == 60 and not hub.paths


def test_what_the_hub_lacks_is_named(hub):
    missing = ["hf://datasets/shop/other/a.csv", f"hf://datasets/{REPOSITORY}/valid.csv"]
    result = command(hub, "download", *missing)
    assert result.returncode and "Traceback" not in result.stderr
    assert "hf auth login" in result.stderr and "has no file 'valid.csv'" in result.stderr


@pytest.mark.parametrize("source", ["hf://shop/reviews", "hf://datasets/shop/reviews/../a.csv"])
def test_a_malformed_address_is_refused(source):
    with pytest.raises(UserError, match="write hf://datasets/OWNER/NAME/PATH"):
        fetch_from_hub(source)
