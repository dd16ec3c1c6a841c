"""Two real CPU processes under torchrun."""

import json
import socket
import time
from pathlib import Path

import torch

from pipeline import evaluate_model, train_model
from tests.support import toy


def launch(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc_per_node=2"]
    launcher += ["--master_addr=127.0.0.1", f"--master_port={port}"]
    return toy.spawn(*arguments, "--json", launcher=launcher)


def torchrun(*arguments):
    return json.loads(toy.finish(launch(*arguments)))


def test_two_processes_train_what_one_does_and_score_each_example_once(project):
    # 81 examples: the last batch of an epoch leaves one process with nothing.
    settings = {"train.patience": 50, "train.checkpoint_every": 5, "train.max_tokens": 12}
    settings |= {"train.learning_rate": 0.01}
    alone = train_model(project, settings, run_dir="alone")
    assert torchrun("train", project, *toy.set_options(settings)) == alone.scores
    torch.testing.assert_close(toy.saved_weights("runs/toy"), toy.saved_weights("alone"))
    assert toy.logged("runs/toy", "valid") == toy.logged("alone", "valid")
    assert toy.manifest("runs/toy")["hardware"]["processes"] == 2

    scores = torchrun("evaluate", "runs/toy", "--predictions", "two")
    assert scores == evaluate_model("runs/toy", predictions="one")
    lines = Path("two/main.predictions.jsonl").read_text()
    assert lines == Path("one/main.predictions.jsonl").read_text()
    assert scores["main"]["examples"] == len(lines.splitlines()) == 7


def test_two_processes_train_a_transformer(encoders):
    settings = {"ENCODER": encoders["bert"], "chainer.reader.dropout": 0, "train.max_steps": 6}
    settings |= {"train.precision": "fp32", "train.batch_size": 5}
    alone = train_model("demo", settings, run_dir="alone")
    assert torchrun("train", "demo", *toy.set_options(settings)) == alone.scores
    # Adam turns rounding noise into steps where the true gradient is zero, as in a key's bias.
    together, single = toy.saved_weights("runs/demo"), toy.saved_weights("alone")
    matrices = [name for name in single if single[name].ndim > 1]
    torch.testing.assert_close([together[n] for n in matrices], [single[n] for n in matrices])


def test_two_processes_stop_together_and_one_can_resume(project):
    settings = {"train.epochs": 40, "train.learning_rate": 0.001}
    process = launch("train", project, *toy.set_options(settings))
    log = Path("runs/toy/metrics.jsonl")
    while not (log.exists() and log.stat().st_size):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.005)
    process.terminate()
    assert "Saved step" in process.communicate(timeout=120)[1]
    train_model(project, settings, resume=True)
    train_model(project, settings, run_dir="alone")
    torch.testing.assert_close(toy.saved_weights("runs/toy"), toy.saved_weights("alone"))
