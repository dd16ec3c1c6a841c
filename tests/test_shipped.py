"""The shipped configs from end to end, and the runs that earlier releases made of them."""

import json
import shutil
import tarfile
from pathlib import Path

import huggingface_hub
import pytest

from pipeline import build_model
from pipeline.contracts import to_json
from pipeline.runs.folder import FORMAT_VERSION
from tests.support import shipped


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: pytest.fail(name))


def nearly(value):
    """Another machine may round otherwise."""
    if isinstance(value, dict):
        return {key: nearly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(nearly, value)]
    return pytest.approx(value, rel=1e-3, abs=1e-5) if isinstance(value, float) else value


def test_each_config_trains_and_its_run_predicts_alone_somewhere_else(tmp_path, monkeypatch):
    Path("here").mkdir()
    monkeypatch.chdir("here")
    outputs = shipped.train_all()
    assert len(outputs) == 46
    monkeypatch.chdir(tmp_path)
    shutil.move("here/runs", "elsewhere")
    shutil.rmtree("here")
    for name, expected in outputs.items():
        assert shipped.predictions(build_model(f"elsewhere/{name}")) == expected, name


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_runs_still_predict_as_they_did_and_report(version, cli):
    with tarfile.open(shipped.STORED / f"format-{version}.tar.xz") as archive:
        archive.extractall(filter="data")
    inputs, outputs = json.loads(Path("runs/expected.json").read_bytes()).values()
    assert len(outputs) >= 46
    for name, expected in outputs.items():
        model = build_model(f"runs/{name}")
        found = model(*(inputs[column] for column in model.inputs))
        assert json.loads(to_json(found)) == nearly(expected), name
    for name in ("demo", "sgd_tracker", "pos_best", "odqa", "classify_tfidf"):
        assert cli("report", f"runs/{name}").code == 0
