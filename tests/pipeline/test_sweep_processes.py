"""Sweeps as users run them: each trial in a real process."""

import signal
from pathlib import Path

import pytest
import torch

from pipeline import train_model
from pipeline.runs.folder import Run
from pipeline.studies import local
from tests.support import sweeps, toy

pytestmark = pytest.mark.usefixtures("project")


def assert_as_if_alone(trial, settings):
    train_model("toy.yaml", settings, run_dir="alone", overwrite=True)
    expected = toy.saved_weights("alone")
    torch.testing.assert_close(toy.saved_weights(f"runs/study/{trial}"), expected, rtol=0, atol=0)


def test_a_failure_stops_nothing_and_the_next_trial_starts_fresh():
    Path("download.py").write_text("raise SystemExit('the wrong module')")
    variants = {"first": {"train.seed": 5}, "broken": {"train.learning_rate": 1e30}, "last": {}}
    process = toy.spawn("sweep", sweeps.write(variants=variants, set=toy.NOISE))
    out, err = process.communicate(timeout=240)
    assert process.returncode == 1, err
    assert "1 of 3 trials failed:\n  variant=broken,seed=0: " in err
    assert "Training diverged" in err
    assert [line.split()[0] for line in out.splitlines()[1:3]] == ["first", "last"]
    assert "1 of 3 trials have not finished" in out
    Path("download.py").unlink()
    assert_as_if_alone("variant=last,seed=0", toy.NOISE)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_sweep_leaves_no_trial_running_and_resumes(cli, runner, number):
    settings = toy.NOISE | {"train.epochs": 60}
    file, run = sweeps.write(set=settings), Run(Path("runs/study/seed=0"))
    process = toy.spawn("sweep", file)
    sweeps.wait_for(lambda: run.metrics_file.exists() and run.metrics_file.read_text())
    process.send_signal(number)
    process.communicate(timeout=60)  # returns once the trial, too, has closed the pipes
    assert "Stopped." in Path("runs/study/logs/seed=0.log").read_text()
    assert "to resume" in cli("sweep", file, "--dry-run").out
    assert "Resuming from step" in cli("sweep", file).err
    assert_as_if_alone("seed=0", settings)


def test_each_gpu_gets_one_trial_at_a_time(cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert local.local_slots() == [{"CUDA_VISIBLE_DEVICES": "3"}, {"CUDA_VISIBLE_DEVICES": "5"}]
    with Path("toy_parts.py").open("a") as file:
        file.write("\nimport os\nprint('device', os.environ['CUDA_VISIBLE_DEVICES'])\n")
    result = cli("sweep", sweeps.write(seeds=2))
    assert result.code == 0, result.err
    assert result.err.rindex("started") < result.err.index("finished")
    for seed, device in enumerate("35"):
        assert f"device {device}\n" in Path(f"runs/study/logs/seed={seed}.log").read_text()


@pytest.mark.parametrize(
    ("count", "cpus", "gpus", "devices"),
    [
        (0, None, None, [""]),
        (0, 3, None, ["", ""]),
        (2, None, 0.5, ["0", "1", "0", "1"]),
        (2, 3, 0.25, ["0", "1"]),
        (2, 2, 0, [""] * 4),
    ],
)
def test_as_many_trials_run_at_once_as_fit(count, cpus, gpus, devices, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    slots = local.local_slots(cpus, gpus)
    assert [slot["CUDA_VISIBLE_DEVICES"] for slot in slots] == devices
    assert {slot.get("OMP_NUM_THREADS") for slot in slots} == {cpus and str(cpus)}
