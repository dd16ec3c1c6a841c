import json
import re
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import quote, urlencode

import jsonschema
import pytest

from pipeline import UserError, build_model, register
from pipeline.contracts.monitoring import pause_point
from pipeline.serving import app
from tests.support.server import ask, serving
from tests.support.sweeps import wait_for

BATCHES, OPEN = [], threading.Event()


class Found(NamedTuple):
    word: list[str]
    start: list[int]


@register("last_word")
def last_word(text: list[str], skip: list[int]) -> Found:
    BATCHES.append(len(text))
    OPEN.wait(60)
    if any("bad" in line for line in text):
        raise UserError("a bad text.")
    words = [line.split()[-1 - n] for line, n in zip(text, skip, strict=True)]
    return Found(words, [line.rindex(word) for line, word in zip(text, words, strict=True)])


@pytest.fixture
def model():
    BATCHES.clear()
    OPEN.set()
    columns = {"in": ["text", "skip"], "out": ["word", "start"]}
    return build_model({"chainer": {**columns, "pipe": [{"class_name": "last_word", **columns}]}})


def request(text):
    return {"text": [text], "skip": [0]}


def test_lists_in_and_out_as_the_api_describes_them(model):
    with serving(model) as port:
        body = {"text": ["a b", "ещё раз"], "skip": [0, 1]}
        assert ask(port, body) == (200, {"word": ["b", "ещё"], "start": [2, 0]})
        assert ask(port, {"text": [], "skip": []}) == (200, {"word": [], "start": []})
        assert ask(port, path="/health") == (200, {"status": "ok"})
        assert ask(port, path="/health", Host="elsewhere.example")[0] == 400
        operation = ask(port, path="/openapi.json")[1]["paths"]["/model"]["post"]
    jsonschema.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
    answer = operation["responses"]["200"]["content"]["application/json"]["schema"]
    assert answer["properties"]["start"] == {"type": "array", "items": {"type": "integer"}}


def test_what_is_refused(model):
    with serving(model) as port:
        for body, status, cause in [
            ({"txet": ["a"], "skip": [0]}, 422, "Did you mean 'text'"),
            ({"text": ["a", "b"], "skip": [0]}, 422, "2 for text, 1 for skip"),
            ({"text": "a", "skip": [0]}, 422, "must be a list"),
            ({"text": ["a"], "skip": ["\ud83d"]}, 422, "'skip'"),
            (["a"], 422, "Send an object"),
            (b"[" * 100_000, 422, "not JSON"),
            ({"text": ["a"] * 1025, "skip": [0] * 1025}, 413, "1,024 examples"),
            (request("a" * app.MAX_BYTES), 413, "1 MiB"),
        ]:
            code, answer = ask(port, body)
            assert (code, cause in answer["detail"]) == (status, True), answer
    assert not BATCHES


def test_waiting_requests_share_a_batch_and_one_too_many_is_turned_away(model, monkeypatch):
    monkeypatch.setattr(app, "MAX_REQUESTS", 8)
    OPEN.clear()
    with serving(model) as port, ThreadPoolExecutor(9) as pool:
        first = pool.submit(ask, port, request("first"))
        wait_for(lambda: BATCHES)
        texts = [f"word{number}" for number in range(8)]
        others = {text: pool.submit(ask, port, request(text)) for text in texts}
        [turned_away] = wait_for(lambda: [text for text, future in others.items() if future.done()])
        assert others.pop(turned_away).result()[0] == 503
        assert ask(port, path="/health")[0] == 200
        OPEN.set()
        assert first.result()[1]["word"] == ["first"]
        assert all(future.result()[1]["word"] == [text] for text, future in others.items())
    assert BATCHES == [1, 7]


def test_an_abandoned_request_is_not_computed(model, monkeypatch):
    monkeypatch.setattr(app, "MAX_REQUESTS", 2)
    OPEN.clear()
    with serving(model) as port, ThreadPoolExecutor(1) as pool:
        pool.submit(ask, port, request("first"))
        wait_for(lambda: BATCHES)
        with socket.create_connection(("127.0.0.1", port)) as impatient:
            body = json.dumps(request("second"))
            head = f"POST /model HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            impatient.sendall(f"{head}\r\n\r\n{body}".encode())
            wait_for(lambda: ask(port, {})[0] == 503)
        wait_for(lambda: ask(port, {})[0] == 422)
        OPEN.set()
    assert BATCHES == [1]


@register("word_by_word")
def word_by_word(text: list[str]) -> list[int]:
    """Stands for a model with many passes. A text of more than one word goes on until `OPEN`."""
    deadline = time.monotonic() + 60
    try:
        while " " in text[0] and not OPEN.wait(0.001) and time.monotonic() < deadline:
            BATCHES.append("pass")
            pause_point()
    finally:
        BATCHES.append(f"left {len(text[0])}")
    return list(map(len, text))


def test_a_small_request_is_served_within_a_large_one_which_ends_when_its_client_leaves(model):
    OPEN.clear()
    columns = {"in": ["text"], "out": ["length"]}
    slow = build_model(
        {"chainer": {**columns, "pipe": [{"class_name": "word_by_word", **columns}]}}
    )
    with serving(slow) as port:
        with socket.create_connection(("127.0.0.1", port)) as large:
            body = json.dumps({"text": ["a " * 50_000]})
            head = f"POST /model HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            large.sendall(f"{head}\r\n\r\n{body}".encode())
            wait_for(lambda: BATCHES)
            assert ask(port, {"text": ["small"]}) == (200, {"length": [5]})
            assert "left 100000" not in BATCHES
        wait_for(lambda: "left 100000" in BATCHES, seconds=30)


@pytest.mark.parametrize(
    "sent",
    [b"POST /model HTTP/1.1\r\nHost: localhost\r\nX-Slow: ", b""],
    ids=["headers", "nothing"],
)
def test_a_request_that_never_ends_is_timed_out(model, monkeypatch, sent):
    monkeypatch.setattr(app, "READ_SECONDS", 0.2)
    with serving(model) as port, socket.create_connection(("127.0.0.1", port), 30) as client:
        client.sendall(sent)
        assert client.recv(100).startswith(b"HTTP/1.1 408")


def test_one_requests_mistake_fails_no_other(model):
    texts = ["bad" if number % 5 == 0 else f"word{number}" for number in range(40)]
    with serving(model) as port, ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda text: ask(port, request(text)), texts))
    assert [answer.get("word", [code]) for code, answer in answers] == [
        [422 if text == "bad" else text] for text in texts
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_marks_the_answer_and_keeps_text_as_text(model, tmp_path):
    filled = urlencode({"text": "😀 key <i>or</i> key", "skip": 0}, quote_via=quote)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    quiet += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with serving(model) as port:
        command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", *quiet, "--dump-dom"]
        command += [f"--user-data-dir={tmp_path}", "--virtual-time-budget=9000"]
        command += [f"http://127.0.0.1:{port}/#{filled}"]
        page = subprocess.run(command, capture_output=True, timeout=90, check=True).stdout.decode()
    assert "<h1>a &lt;b&gt;model</h1>" in page
    assert re.search(r"<dd[^>]*>😀 key &lt;i&gt;or&lt;/i&gt; <mark>key</mark></dd>", page)
