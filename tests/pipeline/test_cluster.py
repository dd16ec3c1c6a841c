"""A real Ray cluster of two nodes on loopback. Each has its own cache."""

import os
import shutil
import signal
from pathlib import Path
from unittest import mock

import pytest
import torch

import download
from pipeline import ROOT, train_model
from tests.support import sweeps, toy

pytestmark = pytest.mark.usefixtures("project")

TELL_PROCESS = "\nimport os\nopen({path!r}, 'w').write(str(os.getpid()))\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The cluster's address, and the cache of each node."""
    homes = [tmp_path_factory.mktemp("node") for _ in range(2)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only
        patch.setenv("PYTHONPATH", ROOT)
        ray_cluster = pytest.importorskip("ray.cluster_utils").Cluster()
        # Even with statistics off, Ray's API server asks cloud metadata addresses where it runs.
        with mock.patch("ray._private.node.Node.start_api_server"):
            for cpus, home in enumerate(homes):
                patch.setenv("PIPELINE_HOME", str(home))
                ray_cluster.add_node(
                    num_cpus=cpus, num_gpus=0, node_ip_address="127.0.0.1", include_dashboard=False
                )
        yield ray_cluster.address, homes
        ray_cluster.shutdown()


def test_a_killed_worker_is_retried_and_the_run_comes_back(cluster, cli, tmp_path):
    address, (_, home) = cluster
    with Path("toy_parts.py").open("a") as file:
        file.write(TELL_PROCESS.format(path=str(tmp_path / "pid")))
    Path("download.py").write_text("raise SystemExit('the wrong module')")
    settings = toy.NOISE | {"train.epochs": 40, "train.checkpoint_every": 50}
    variants = {"good": {}, "broken": {"train.learning_rate": 1e30}}
    process = toy.spawn("sweep", sweeps.write(set=settings, variants=variants), "--ray", address)
    sweeps.wait_for(lambda: list(home.glob("ray/trials/*/study/variant=good*/checkpoints/step-50")))
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    _, err = process.communicate(timeout=240)
    assert process.returncode == 1, err
    assert "variant=broken,seed=0: " in err
    assert "Resuming from step" in Path("runs/study/logs/variant=good,seed=0.log").read_text()

    Path("download.py").unlink()
    shutil.rmtree(home / "ray")  # nothing of the run may depend on the worker's disk
    run = "runs/study/variant=good,seed=0"
    scores = train_model("toy.yaml", settings).scores
    torch.testing.assert_close(toy.saved_weights(run), toy.saved_weights("runs/toy"))
    assert cli("evaluate", run, "--json").json() == scores
    assert "variant=good,seed=0    finished" in cli("sweep", "study.json", "--dry-run").out


def test_a_child_is_trained_once_and_sent_along(cluster, cli):
    toy.parent()
    file = sweeps.write(config="parent.json")
    assert "100.00" in toy.finish(toy.spawn("sweep", file, "--ray", cluster[0]))
    assert toy.manifest("runs/study/seed=0/model/inner") == toy.manifest("runs/toy")
    assert cli("evaluate", "runs/study/seed=0", "--json").json()["main"]["toy_accuracy"] == 100


def test_download_fills_the_cache_of_every_node(cluster):
    address, homes = cluster
    part = download.find("xquad:de")
    Path("mirror/xquad").mkdir(parents=True)
    Path("mirror/xquad", part.file).write_text('{"data": []}')
    toy.finish(toy.spawn("download", "xquad:de", "--ray", address))
    assert [(home / "xquad" / part.file).read_text() for home in homes] == ['{"data": []}'] * 2
