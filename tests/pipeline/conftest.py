import pytest

from tests.support import sweeps


@pytest.fixture
def runner(monkeypatch):
    runner = sweeps.InProcess()
    monkeypatch.setattr("pipeline.cli.sweep.LocalRunner", runner)
    return runner
