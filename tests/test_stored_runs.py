"""What earlier releases stored opens whole, and behaves as it did.

Each `format-N` archive has a run of every shipped config. `format-1-project` is a working folder
that release 0.1.0 left: configs, their model-written data, runs, an unfinished run and a sweep.
"""

import json
import tarfile
from pathlib import Path

import pytest

from pipeline import build_model, evaluate_model, train_model
from pipeline.runs.manifest import FORMAT_VERSION
from tests.support import shipped, toy
from tests.support.shipped import nearly, predictions


def unpack(name):
    with tarfile.open(shipped.STORED / f"{name}.tar.xz") as archive:
        archive.extractall(filter="data")


@pytest.fixture
def expected():
    unpack("format-1-project")
    return json.loads(Path("expected.json").read_bytes())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_runs_still_predict_as_they_did_and_report(version, cli):
    unpack(f"format-{version}")
    inputs, by_name = json.loads(Path("runs/expected.json").read_bytes()).values()
    assert len(by_name) >= 46
    for name, stored in by_name.items():
        assert predictions(build_model(f"runs/{name}"), inputs) == nearly(stored), name
    for name in ("demo", "sgd_tracker", "pos_best", "odqa", "classify_tfidf"):
        assert cli("report", f"runs/{name}").code == 0


@pytest.mark.parametrize("name", ["transformer", "frozen", "cbow", "fold", "search"])
def test_a_config_still_stands_for_its_run_with_the_defaults_of_that_time(name, expected):
    for target in (f"{name}.yaml", f"runs/{name}"):
        assert predictions(build_model(target), expected["inputs"]) == nearly(
            expected["outputs"][name]
        )
    for set_name, stored in expected["scores"][name].items():
        scores = evaluate_model(f"{name}.yaml")[set_name]
        assert {key: scores[key] for key in stored} == nearly(stored)
    finished = toy.manifest(f"runs/{name}")["finished"]
    assert toy.manifest(train_model(f"{name}.yaml", resume=True).run_dir)["finished"] == finished


def test_a_run_that_is_trained_anew_gets_todays_defaults(expected):
    model = train_model("transformer.yaml", overwrite=True)
    assert toy.manifest(model.run_dir)["format_version"] == FORMAT_VERSION
    assert "unknown_token_rate" not in model.scores["table"]


def test_an_unfinished_run_ends_as_it_would_have(expected):
    model = train_model("unfinished.yaml", resume=True)
    assert predictions(model, expected["inputs"]) == nearly(expected["resumed"])
    assert predictions(build_model("runs/unfinished"), expected["inputs"]) == nearly(
        expected["resumed"]
    )


def test_a_sweep_trains_nothing_again_and_new_trials_join_on_its_terms(expected, cli, runner):
    assert cli("report", "runs/study").out == expected["table"]
    assert cli("sweep", "study.yaml").out == expected["table"]
    trials = {path: toy.manifest(path)["finished"] for path in Path("runs/study").glob("window*")}
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("seeds: 2", "seeds: 3"))
    assert "over 3 seeds. The best" in cli("sweep", "study.yaml").out
    assert {path: toy.manifest(path)["finished"] for path in trials} == trials
    assert toy.manifest("runs/study/window=2,seed=2")["recipe"]["chainer.vectors.epochs"] == 5
