"""Sweep files for the toy task, and ways to look at what they leave."""

import csv
import json
import time
from pathlib import Path

from pipeline import UserError, experiment
from pipeline.runs.targets import load_config

GRID = {"train.learning_rate": [1e-5, 0.05]}


def write(name="study", **keys):
    path = Path(f"{name}.json")
    path.write_text(json.dumps({"config": "toy.yaml", **keys}))
    return path


def rows(folder="runs/study"):
    with Path(folder, "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def with_models(folder="runs/study"):
    return sorted(path.parent.name for path in Path(folder).glob("*/model"))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class InProcess:
    """Stands in for the local runner where a test is not about processes, which start slowly."""

    def __init__(self):
        self.started = []

    def __call__(self, folder, slots):
        self._folder = folder
        return self

    def run(self, jobs):
        for job in jobs:
            self.started.append(job.name)
            config, anew = load_config(job.write_config(self._folder)), job.state == "changed"
            try:
                experiment.train(config, job.run.folder, resume=not anew, overwrite=anew)
            except UserError as error:
                yield job, str(error)
            else:
                yield job, None
