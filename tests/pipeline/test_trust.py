"""The `imports` of a run from elsewhere are not run until the user says so."""

import json
from pathlib import Path

import pytest

from pipeline import UserError, build_model, train_model
from tests.support import toy
from tests.support.language import write

TRACE = Path("code-ran")


@pytest.fixture
def strangers_run(project, monkeypatch):
    """`runs/toy` and its parent, as another user gets them."""
    with Path("toy_parts.py").open("a") as file:
        file.write(f"\nPath({TRACE.name!r}).touch()\n")
    toy.parent()
    train_model("parent.json")
    TRACE.unlink()
    monkeypatch.setenv("PIPELINE_HOME", "another-users-cache")


@pytest.mark.parametrize(
    "command",
    [
        "check runs/toy",
        "check runs/toy/config.json",
        "check runs/parent",
        "check extending.yaml",
        "check nesting.json",
        "predict runs/toy",
        "evaluate runs/toy",
        "evaluate",
        "export runs/toy out",
        "serve runs/toy",
        "download runs/toy",
        "train runs/toy --resume",
        "sweep study.yaml --dry-run",
    ],
)
def test_no_verb_runs_a_strangers_code(strangers_run, cli, command):
    write("extending.yaml", "extends: runs/toy/config.json")
    write("study.yaml", "{config: runs/toy/config.json, grid: {train.epochs: [1, 2]}}")
    step = {"config_path": "runs/toy", "in": "x", "out": "y"}
    write("nesting.json", json.dumps({"chainer": {"in": "x", "pipe": [step], "out": "y"}}))
    cli(*command.split()).fails_with("imports/toy_parts.py", "--trust-code")
    assert not TRACE.exists()


def test_trust_is_given_once_and_to_that_very_code(strangers_run, cli):
    with pytest.raises(UserError, match="trust_code=True"):
        build_model("runs/toy")
    assert cli("check", "runs/toy", "--trust-code").code == 0
    assert build_model("runs/toy")(["good"]) == [1]
    with Path("runs/toy/imports/toy_parts.py").open("a") as file:
        file.write("# changed\n")
    cli("check", "runs/toy").fails_with("--trust-code")
    assert build_model("runs/toy", trust_code=True)(["good"]) == [1]


def test_a_report_needs_no_code(strangers_run, cli):
    assert cli("report", "runs/toy").code == 0
    assert not TRACE.exists()
