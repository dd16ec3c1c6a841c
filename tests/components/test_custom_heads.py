"""The heads that the docs show, as a user would copy them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from pipeline import evaluate_model, train_model
from tests.support import language, toy
from tests.support.docs import blocks
from tests.support.language import write


@pytest.fixture
def documented():
    code, config = blocks("extending.md", "python"), blocks("extending.md", "yaml")
    write("heads.py", code[0] + "\n\n" + code[1])
    return write("max_pool.yaml", config[0]), write("mlp_tagger.yaml", config[1])


@pytest.mark.parametrize("featurizer", ["transformer", "words"])
def test_a_classifiers_head_learns_and_reloads(documented, encoders, featurizer):
    settings = {
        "data.train.table.source": str(write("train.csv", language.table(120))),
        "data.test.table.source": str(write("test.csv", language.table(20, seed=1))),
        "ENCODER": encoders["roberta"],
        "train.learning_rate": 5e-3,
        "train.batch_size": 8,
    }
    if featurizer == "words":
        del settings["ENCODER"]
        settings["chainer.classifier.featurizer"] = {"class_name": "word_features"}
    scores = train_model(documented[0], settings).scores
    assert scores["table"]["accuracy"] >= 85
    shutil.move("runs/max_pool", "moved")
    assert evaluate_model("moved") == scores


def test_a_taggers_head_reloads_with_its_tags_in_the_trained_order(documented, monkeypatch):
    """Another process orders a set of strings otherwise."""
    heads = Path("heads.py")
    heads.write_text(heads.read_text().replace("sorted(", "list("))
    write("a.conllu", language.conllu(60))
    options = ["--train", "a.conllu", "--test", "a.conllu", "--set", "train.epochs=6", "--json"]
    monkeypatch.setitem(os.environ, "PYTHONHASHSEED", "1")
    scores = toy.finish(toy.spawn("train", documented[1], *options))
    assert '"accuracy":100.0' in scores
    monkeypatch.setitem(os.environ, "PYTHONHASHSEED", "2")
    assert toy.finish(toy.spawn("evaluate", "runs/mlp_tagger", "--json")) == scores
    longer = train_model("runs/mlp_tagger", {"train.epochs": 7}, resume=True)
    assert longer.scores["a"]["accuracy"] == 100


def test_a_head_that_predicts_logits_gets_probabilities(documented):
    heads, labels = Path("heads.py"), "[self.labels[n] for n in self(vectors).argmax(1).tolist()]"
    logits = "[dict(zip(self.labels, row)) for row in self(vectors).tolist()]"
    heads.write_text(heads.read_text().replace(labels, logits))
    settings = {
        "data.train.table.source": str(write("a.csv", language.table(9))),
        "data.test": None,
    }
    settings["chainer.classifier.featurizer"] = {"class_name": "word_features"}
    model = train_model(documented[0], settings | {"chainer.out": ["probabilities"]})
    assert sum(model(["кошка"])[0].values()) == pytest.approx(1)


COUNTING_SURVEY = """
        import collections, numpy
        self.counts = collections.Counter(targets)
        self.labels = numpy.array(list({t for t in targets if self.counts[t] > 1}))
        self.numbers = collections.defaultdict(int, zip(self.labels.tolist(), range(9)))
        self.shift = torch.randn(self.input_size)
"""
COUNTING_PREDICT = """[
            f"{self.labels[n]} {self.numbers} {self.counts.most_common()} {self.shift.sum()}"
            for n in range(len(vectors.packing.lengths))
        ]"""


def test_a_head_reloads_with_its_counts_its_random_tensors_and_its_arrays(documented, monkeypatch):
    heads = Path("heads.py")
    code = heads.read_text().replace(
        "\n        self.labels = sorted(set(targets))\n", COUNTING_SURVEY
    )
    code = code.replace("self.labels.index(label)", "self.numbers[label]")
    code = code.replace(
        "[self.labels[n] for n in self(vectors).argmax(1).tolist()]", COUNTING_PREDICT
    )
    heads.write_text(code)
    labels = "aaaabbbccddeeffz"
    write("a.csv", "text,label\n" + "".join(f"word{n},{label}\n" for n, label in enumerate(labels)))
    settings = {"data.train.table.source": "a.csv", "data.test": None, "data.holdout": 0}
    settings["chainer.classifier.featurizer"] = {"class_name": "word_features"}
    predicted = train_model(documented[0], settings)(["x", "y", "z"])
    assert "('a', 4), ('b', 3)" in predicted[0]
    monkeypatch.setitem(os.environ, "PYTHONHASHSEED", "3")
    write("in.jsonl", '{"text": "x"}\n' * 3)
    lines = toy.finish(toy.spawn("predict", "runs/max_pool", "--input", "in.jsonl")).splitlines()
    assert [json.loads(line)["predicted"] for line in lines] == predicted
