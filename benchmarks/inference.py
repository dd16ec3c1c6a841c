"""Prediction through Python, HTTP and the command line, beside the fastest peer of each task.

Each contender stays loaded in a process of its own, and they take turns. Every turn has inputs that
no earlier one had, so that no cache helps more than it would in use.
"""

import argparse
import http.client
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks import peers
from benchmarks.peers import Contender
from benchmarks.processes import new_process
from components.classification.table_reader import TableReader
from components.qa.squad_reader import SquadReader
from components.tagging.conllu_reader import ConlluReader
from components.text.formats.files import read_lines
from pipeline import Columns, Reader, build_model, train_model
from pipeline.evaluation.formatting import table
from pipeline.runs.targets import load_config

ALONE = 12
"""How many inputs of a turn are given one at a time."""

_SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_PIPELINE = [sys.executable, "-m", "pipeline"]


class Task(NamedTuple):
    """`target` is what `predict` takes. A turn has `together` inputs at once."""

    target: str
    inputs: Columns
    together: int
    peers: Mapping[str, Callable[[], Contender]]
    has_int8: bool = True


def ready_model(config: str, auto_class: str, inputs: Columns, together: int) -> Task:
    """The peer's int8 is calibrated on inputs that are not timed."""
    peer = partial(peers.openvino, load_config(config).variables["ENCODER"], auto_class)
    calibration = {name: column[-64:] for name, column in inputs.items()}
    contenders = {"OpenVINO": peer, "OpenVINO, int8": partial(peer, calibration)}
    return Task(config, inputs, together, contenders)


def tasks(data: Path, work: Path) -> dict[str, Callable[[], Task]]:
    """Each is made when it is needed, since some train a run in `work`."""
    banking, squad = data / "classification/banking77", data / "xquad/xquad.en.json"
    erzya = data / "ud/UD_Erzya-JR"
    texts = partial(shuffled, TableReader(), banking / "test.csv", text="text")

    def vectors(inputs: Columns, together: int) -> Task:
        step = {"class_name": "sentence_encoder", "encoder": _SENTENCE_ENCODER}
        ports = {"in": ["text"], "out": ["vector"]}
        config = work / "vectors.json"
        config.write_text(json.dumps({"chainer": ports | {"pipe": [step | ports]}}))
        peer = partial(peers.sentence_transformers, _SENTENCE_ENCODER)
        return Task(str(config), inputs, together, {"sentence-transformers": peer})

    def tfidf() -> Task:
        run = train_model("classify_tfidf", train=banking / "train.csv", run_dir=work / "tfidf")
        peer = partial(peers.scikit_learn, banking / "train.csv")
        return Task(str(run.run_dir), texts(), 700, {"scikit-learn": peer}, has_int8=False)

    def tagger() -> Task:
        [train], [test] = (erzya.glob(f"*-{split}.conllu*") for split in ("train", "test"))
        run = train_model("pos_small", {"train.epochs": 2}, train=train, run_dir=work / "tagger")
        peer = partial(peers.udpipe, "".join(read_lines(train, None)), work / "udpipe")
        inputs = shuffled(ConlluReader(), test, words="words")
        return Task(str(run.run_dir), inputs, 200, {"UDPipe 1": peer}, has_int8=False)

    questions = partial(shuffled, SquadReader(), squad, context="context", question="question")
    return {
        "qa": lambda: ready_model(
            "qa_pretrained", "AutoModelForQuestionAnswering", questions(), 48
        ),
        "classifier": lambda: ready_model(
            "classify_pretrained", "AutoModelForSequenceClassification", texts(), 300
        ),
        "entities": lambda: ready_model(
            "ner_pretrained", "AutoModelForTokenClassification", texts(), 150
        ),
        "short-vectors": lambda: vectors(texts(), 700),
        "long-vectors": lambda: vectors(shuffled(SquadReader(), squad, text="context"), 40),
        "tfidf": tfidf,
        "tagger": tagger,
    }


def shuffled(reader: Reader, source: Path, **columns: str) -> Columns:
    """The distinct examples. `columns` maps each input to the reader's column for it."""
    rows = ([record.values[name] for name in columns.values()] for record in reader.read(source))
    distinct = list({str(row): row for row in rows}.values())
    random.Random(0).shuffle(distinct)
    return dict(zip(columns, map(list, zip(*distinct, strict=True)), strict=True))


def in_python(target: str, precision: str) -> Contender:
    """From texts to outputs."""
    model = build_model(target, {"inference.precision": precision})
    return lambda inputs: partial(model.predict, inputs)


def over_http(target: str) -> Contender:
    """The same through `serve`."""
    command = [*_PIPELINE, "serve", target, "--port", "0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    _on_leaving.callback(server.terminate)
    assert server.stdout
    address = urlsplit(server.stdout.readline()).netloc

    def ask(inputs: Columns) -> object:
        connection = http.client.HTTPConnection(address)
        connection.request("POST", "/model", json.dumps(inputs))
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return json.load(response)

    return lambda inputs: partial(ask, inputs)


# The state of a contender's own process.
_loaded: list[Contender] = []
_on_leaving = ExitStack()


def load(make: Callable[[], Contender]) -> None:
    """Make this process's contender."""
    with redirect_stdout(sys.stderr):
        _loaded.append(make())


def unload() -> None:
    """Stop whatever it has started."""
    _on_leaving.close()


def seconds_for(calls: list[Columns]) -> float:
    """The time that this process's contender takes for all the calls."""
    prepared = list(map(_loaded[0], calls))
    began = time.perf_counter()
    for call in prepared:
        call()
    return time.perf_counter() - began


def turns(task: Task, rounds: int) -> Iterator[dict[str, list[Columns]]]:
    """The calls of a turn to warm up in, and then those of each round."""

    def rows(start: int, count: int) -> Columns:
        part = {name: column[start : start + count] for name, column in task.inputs.items()}
        assert all(len(column) == count for column in part.values()), "lower --rounds"
        return part

    for turn in range(rounds + 1):
        start = turn * (ALONE + task.together)
        yield {
            "together": [rows(start + ALONE, task.together if turn else task.together // 4)],
            "alone": [rows(start + row, 1) for row in range(ALONE)],
        }


def compare(task: Task, rounds: int) -> str:
    """A table of milliseconds for an input. A ratio compares turns of the same round."""
    contenders: dict[str, Callable[[], Contender]] = {
        "ours": partial(in_python, task.target, "auto"),
        "ours, over HTTP": partial(over_http, task.target),
        **({"ours, int8": partial(in_python, task.target, "int8")} if task.has_int8 else {}),
        **task.peers,
    }
    times: dict[tuple[str, str], list[float]] = {}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(new_process()) for name in contenders}
        for name, process in processes.items():
            stack.callback(process.submit, unload)
            process.submit(load, contenders[name]).result()
        for turn in turns(task, rounds):
            for way, calls in turn.items():
                for name, process in processes.items():
                    seconds = process.submit(seconds_for, calls).result()
                    times.setdefault((name, way), []).append(seconds)
    rows = [["", "ms, together", "ours is faster by", "ms, alone", "ours is faster by"]]
    for name in contenders:
        rows.append([name])
        ours = "ours, int8" if name in task.peers and name.endswith("int8") else "ours"
        for way, count in (("together", task.together), ("alone", ALONE)):
            theirs, our_seconds = times[name, way][1:], times[ours, way][1:]
            ratios = sorted(a / b for a, b in zip(theirs, our_seconds, strict=True))
            ratio = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f}-{ratios[-1]:.2f})"
            rows[-1] += [f"{1000 * statistics.median(theirs) / count:.3g}", ratio * (name != ours)]
    return table(rows)


def whole_process(command: list[str], lines: str = "") -> str:
    """The faster of two runs."""
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        subprocess.run(command, input=lines, text=True, capture_output=True, check=True)
        seconds.append(time.perf_counter() - began)
    return f"{min(seconds):.2f} s"


def command_line(task: Task) -> str:
    """The time of whole processes."""
    rows = zip(*task.inputs.values(), strict=True)
    lines = [json.dumps(dict(zip(task.inputs, row, strict=True))) + "\n" for row in rows]
    predict = [*_PIPELINE, "predict", task.target]
    return (
        f"predict: {whole_process(predict, lines[0])} for one, "
        f"{whole_process(predict, ''.join(lines[: task.together]))} for {task.together}; "
        f"check: {whole_process([*_PIPELINE, 'check', task.target])}"
    )


def main() -> None:
    """Print a table for each task."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder of docs/development.md")
    parser.add_argument("--tasks", nargs="+", choices=list(tasks(Path(), Path())))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"import torch: {whole_process([sys.executable, '-c', 'import torch'])}")
    with tempfile.TemporaryDirectory() as work:
        for name, make in tasks(options.data.resolve(), Path(work)).items():
            if name in (options.tasks or [name]):
                task = make()
                print(f"\n{name}\n{compare(task, options.rounds)}", flush=True)
                print(command_line(task), flush=True)


if __name__ == "__main__":
    main()
