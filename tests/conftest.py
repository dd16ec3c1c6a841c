import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from pipeline import ROOT
from pipeline.cli import main
from tests.support import sweeps, tiny, toy

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("PIPELINE_TEST_DATA", Path(ROOT).parent / "shared")).resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder and cache, and an empty mirror in place of the net."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIPELINE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PIPELINE_MIRROR", str(tmp_path / "mirror"))


@pytest.fixture(scope="session")
def shared():
    if not (DATA / "data").is_dir():
        pytest.skip("needs the real data: set PIPELINE_TEST_DATA (see docs/development.md)")
    return DATA


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """A tiny random encoder of each family."""
    return {name: tiny.encoder(name, tmp_path_factory.mktemp(name)) for name in tiny.FAMILIES}


@pytest.fixture
def project(tmp_path):
    """A user's own task in the working folder; returns the path of its config."""
    return toy.project(tmp_path)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def fails_with(self, *fragments):
        assert self.code == 2, self.err
        for fragment in fragments:
            assert fragment in self.err
        assert not self.out


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Result(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def runner(monkeypatch):
    """Sweeps run their trials in the test's own process."""
    runner = sweeps.InProcess()
    monkeypatch.setattr("pipeline.cli.sweep.LocalRunner", runner)
    return runner
