import errno
import random
import signal
import time
from pathlib import Path

import pytest
import torch

from pipeline import UserError, train_model
from pipeline.training import checkpoints, fitting
from pipeline.training.updates import Updater
from tests.support import toy

LONG = toy.NOISE | {
    "train.epochs": 25,
    "train.patience": 1000,
    "train.validate_every": 7,
    "train.learning_rate": 0.002,
}


def assert_same_run(first, second):
    torch.testing.assert_close(toy.saved_weights(first), toy.saved_weights(second), atol=0, rtol=0)
    assert toy.logged(first, "valid") == toy.logged(second, "valid")


def checkpointed_step(run="runs/toy"):
    names = [path.name for path in Path(run).glob("checkpoints/step-*") if not path.suffix]
    return max((int(name.removeprefix("step-")) for name in names), default=0)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline


def at_update(monkeypatch, number, action):
    """Call `action` with the updater just ahead of update `number`."""
    update, calls = Updater.update, iter(range(1, 10**6))

    def hooked(self, batch, rate):
        if next(calls) == number:
            action(self)
        return update(self, batch, rate)

    monkeypatch.setattr(Updater, "update", hooked)


def test_real_kills_at_random_moments_and_while_saving(project):
    train_model(project, LONG, run_dir="unbroken")
    options = toy.set_options(LONG | {"train.checkpoint_every": 3})
    rng, half_written = random.Random(0), 0
    for while_saving in (True, False, True, False, True):
        goal = checkpointed_step() + rng.randint(3, 25)
        process = toy.spawn("train", project, "--resume", *options)
        wait_for(lambda goal=goal: checkpointed_step() >= goal, process)
        if while_saving:
            wait_for(lambda: any(Path("runs/toy").glob("checkpoints/.step-*.partial")), process)
        else:
            time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.communicate()
        half_written += any(Path("runs/toy").glob("checkpoints/*.partial"))
    assert half_written
    train_model(project, LONG, resume=True)
    assert_same_run("runs/toy", "unbroken")
    assert not Path("runs/toy/checkpoints").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("update", [5, 11, 33])
def test_a_signal_saves_a_checkpoint(project, cli, monkeypatch, number, update):
    train_model(project, toy.NOISE, run_dir="unbroken")
    with monkeypatch.context() as patch:
        at_update(patch, update, lambda _: signal.raise_signal(number))
        result = cli("train", project, *toy.set_options(toy.NOISE))
    assert (result.code, checkpointed_step()) == (128 + number, update)
    assert "--resume" in result.err
    cli("evaluate", "runs/toy").fails_with("has not finished")
    train_model(project, toy.NOISE, resume=True)
    assert_same_run("runs/toy", "unbroken")


def test_a_signal_does_not_wait_for_a_validation(project, cli, monkeypatch):
    def interrupted(*_):
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("the validation went on")

    train_model(project, LONG, run_dir="unbroken")
    with monkeypatch.context() as patch:
        at_update(patch, 12, lambda _: patch.setattr(fitting, "score_validation", interrupted))
        assert cli("train", project, *toy.set_options(LONG)).code == 143
    assert checkpointed_step() == 14
    assert cli("train", "runs/toy", "--resume").code == 0
    assert_same_run("runs/toy", "unbroken")


def test_checkpoints_come_by_the_clock_by_default(project, monkeypatch):
    monkeypatch.setattr("pipeline.training.trainer.CHECKPOINT_SECONDS", 0)
    seen = []
    at_update(monkeypatch, 5, lambda _: seen.append(checkpointed_step()))
    train_model(project)
    assert seen == [4]


def test_a_stopped_run_resumes_only_unchanged_or_longer(project, cli, monkeypatch):
    with monkeypatch.context() as patch:
        at_update(patch, 15, lambda _: signal.raise_signal(signal.SIGTERM))
        cli("train", project)
    cli("train", project, "--resume", "--set", "train.batch_size=4").fails_with("train.batch_size")
    cli("train", project, "--resume", "--set", "train.epochs=2").fails_with("train.epochs")
    result = cli("train", project, "--resume", "--set", "train.epochs=5")
    assert "Resuming from step 15" in result.err
    assert toy.manifest("runs/toy")["progress"]["step"] == 55


@pytest.mark.parametrize("patience", [None, 100])
def test_a_finished_run_resumes_to_nothing_or_to_more_epochs(project, patience):
    settings = {"train.patience": patience}
    scores = train_model(project, settings).scores
    finished = toy.manifest("runs/toy")["finished"]
    assert train_model(project, settings, resume=True).scores == scores
    assert toy.manifest("runs/toy")["finished"] == finished
    assert train_model(project, settings | {"train.epochs": 4}, resume=True).scores == scores
    assert [line["step"] for line in toy.logged("runs/toy", "valid")] == [11, 22, 33, 44]
    assert [line["step"] for line in toy.logged("runs/toy", "test")] == [33, 44]
    assert toy.manifest("runs/toy")["continues"] == finished


def test_a_nan_loss_stops_and_spares_the_last_checkpoint(project, monkeypatch):
    settings = {"train.checkpoint_every": 4}
    train_model(project, run_dir="unbroken")
    with monkeypatch.context() as patch, pytest.raises(UserError, match="diverged: by step 11"):
        at_update(patch, 10, lambda updater: updater._model.head.linear.bias.data.fill_(torch.nan))
        train_model(project, settings)
    assert checkpointed_step() == 8
    train_model(project, settings, resume=True)
    assert_same_run("runs/toy", "unbroken")


def test_a_full_disk_stops_and_spares_the_last_checkpoint(project, cli, monkeypatch):
    def write_half(_, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    train_model(project, run_dir="unbroken")
    with monkeypatch.context() as patch:
        at_update(patch, 10, lambda _: patch.setattr(checkpoints, "save_file", write_half))
        result = cli("train", project, "--set", "train.checkpoint_every=4")
    result.fails_with("No space left", "--resume")
    assert [path.name for path in Path("runs/toy/checkpoints").iterdir()] == ["step-8"]
    train_model(project, resume=True)
    assert_same_run("runs/toy", "unbroken")
