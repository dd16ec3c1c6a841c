"""The server under load, against `predict` on the same lines."""

import argparse
import json
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from pipeline import build_model


def main() -> None:
    """Print both throughputs, the answers that differ, and the server's memory over time."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("lines", type=Path, help="JSON Lines, as `predict` takes them")
    parser.add_argument("--examples", type=int, default=200)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    model = build_model(options.target)
    rows = [
        json.loads(line) for line in options.lines.read_bytes().splitlines()[: options.examples]
    ]
    columns = {name: [row[name] for row in rows] for name in model.inputs}
    model.predict({name: column[:8] for name, column in columns.items()})
    began = time.perf_counter()
    expected = model.predict(columns)[model.outputs[0]]
    print(f"predict: {len(rows) / (time.perf_counter() - began):.2f} examples a second")

    command = [sys.executable, "-m", "pipeline", "serve", options.target, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url, began = f"{server.stdout.readline().strip()}model", time.perf_counter()

        def client(first: int) -> list[bool]:
            agreed: list[bool] = []
            while time.perf_counter() - began < options.seconds:
                row = (first + len(agreed) * options.clients) % len(rows)
                answer = _post(url, {name: [column[row]] for name, column in columns.items()})
                agreed.append(answer[model.outputs[0]] == [expected[row]])
            return agreed

        try:
            with ThreadPoolExecutor(options.clients) as pool:
                clients, megabytes = pool.map(client, range(options.clients)), []
                for _ in range(6):
                    time.sleep(options.seconds / 6)
                    megabytes.append(psutil.Process(server.pid).memory_info().rss // 2**20)
                agreed = [answer for of_client in clients for answer in of_client]
            rate = len(agreed) / (time.perf_counter() - began)
        finally:
            server.terminate()
    print(f"serve: {rate:.2f} a second; {agreed.count(False)} of {len(agreed)} answers differ")
    print(f"the server's memory, in MB: {megabytes}")


def _post(url: str, body: Any) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, json.dumps(body).encode()) as response:
        return json.load(response)


if __name__ == "__main__":
    main()
