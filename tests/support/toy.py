"""A project folder for the task in `toy_parts.py`, and ways to look at its runs."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

from safetensors.torch import load_file

from pipeline import ROOT
from pipeline.runs.folder import Run

CONFIG = """
imports: [toy_parts.py]
variables: {SIZE: 8}
data:
  train:
    main: {class_name: toy_reader, source: train.tsv}
  holdout: 0.1
  test:
    main: {class_name: toy_reader, source: test.tsv}
chainer:
  in: [text]
  in_y: [label]
  pipe:
    - {id: split, class_name: toy_split, in: [text], out: [words]}
    - {id: vocabulary, class_name: toy_vocabulary, fit_on: [words], in: [words], out: [ids]}
    - id: model
      class_name: toy_model
      featurizer: {class_name: toy_embedding, vocabulary: {ref: vocabulary}, size: "{SIZE}"}
      head: {class_name: toy_head}
      in: [ids]
      in_y: [label]
      out: [predicted]
  out: [predicted]
train:
  epochs: 3
  batch_size: 8
  learning_rate: 5e-2
  precision: fp32
  metrics:
    - {name: toy_accuracy, inputs: [label, predicted]}
"""
NOISE = {"chainer.model.featurizer.dropout": 0.2, "chainer.model.word_dropout": 0.2}


def write_examples(path, count, seed=0, flipped=False):
    rng = random.Random(seed)
    lines = []
    for number in range(count):
        label = number % 2
        words = rng.choices([["bad", "poor"], ["good", "fine"]][label], k=rng.randint(1, 6))
        words.append(f"rare{rng.randrange(40)}")
        lines.append(f"{seed}-{number // 3}\t{' '.join(words)}\t{label ^ flipped}\n")
    Path(path).write_text("".join(lines))


def project(folder):
    shutil.copy(Path(__file__).with_name("toy_parts.py"), folder)
    write_examples(folder / "train.tsv", 90)
    write_examples(folder / "test.tsv", 7, seed=1)
    (folder / "toy.yaml").write_text(CONFIG)
    return folder / "toy.yaml"


def parent():
    """`parent.json`, which has the toy config as its one step."""
    step = {"id": "inner", "config_path": "toy.yaml", "in": ["text"], "out": ["predicted"]}
    config = {
        "imports": ["toy_parts.py"],
        "data": {"test": {"main": {"class_name": "toy_reader", "source": "test.tsv"}}},
        "chainer": {"in": ["text"], "in_y": ["label"], "pipe": [step], "out": ["predicted"]},
        "train": {"metrics": [{"name": "toy_accuracy", "inputs": ["label", "predicted"]}]},
    }
    Path("parent.json").write_text(json.dumps(config))


def saved_weights(run):
    files = sorted(Path(run).glob("model/**/*.safetensors"))
    assert files
    return {
        f"{file.parent.name}.{name}": tensor.clone()
        for file in files
        for name, tensor in load_file(file).items()
    }


def logged(run, split):
    return [line for line in Run(Path(run)).logged() if line["split"] == split]


def manifest(run):
    return json.loads(Path(run, "manifest.json").read_bytes())


def set_options(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={value}")]


def spawn(*arguments, launcher=(), **options):
    """`python -m pipeline` as a process of its own."""
    path = os.pathsep.join([ROOT, os.environ.get("PYTHONPATH", ROOT)])
    return subprocess.Popen(
        [sys.executable, *launcher, "-m", "pipeline", *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        env=os.environ | {"PYTHONPATH": path},
    )


def finish(process, stdin=None):
    out, err = process.communicate(stdin, timeout=240)
    assert process.returncode == 0, err
    return out
