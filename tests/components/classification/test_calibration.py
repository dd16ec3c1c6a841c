"""Probabilities mean what they say, and thresholds come from validation data."""

import json
import random

import numpy as np
import pytest
from scipy.special import expit, softmax

from components.classification.calibration import Calibration
from components.classification.probability_metrics import CalibrationError
from components.text.labels import LabelSet
from pipeline import build_model, train_model
from pipeline.config.overrides import Overrides
from pipeline.data.sets import load_sets
from pipeline.runs.targets import load_config
from tests.support import language
from tests.support.language import write

LABELS = list("abcd")


@pytest.mark.parametrize("scale", [0.3, 1, 5])
def test_it_finds_the_temperature_and_keeps_the_labels(scale):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    gold = [LABELS[rng.choice(4, p=row)] for row in softmax(logits, 1)]
    initial = Calibration.initial(gold, np.ones(4))
    fitted = initial.fitted(LABELS, logits / scale, gold)
    assert fitted.scale == pytest.approx(scale, rel=0.08)
    assert fitted.classify(LABELS, logits).predicted == initial.classify(LABELS, logits).predicted


def test_a_rare_label_gets_the_low_threshold_that_suits_its_f1():
    rng = np.random.default_rng(0)
    logits = rng.normal([0, 0, 0, -4], [3, 3, 3, 1], (6000, 4))
    rows = rng.random(logits.shape) < expit(logits)
    gold = [LabelSet(np.array(LABELS)[row].tolist()) for row in rows]
    scores = logits / 2 + 1
    fitted = Calibration.initial(gold, np.ones(4)).fitted(LABELS, scores, gold)
    predicted, chances, _ = fitted.classify(LABELS, scores)
    assert CalibrationError()(gold, chances).value < 0.01
    chosen = [c["d"] for labels, c in zip(predicted, chances, strict=True) if "d" in labels]
    assert 0.03 < min(chosen) < 0.15


def test_a_few_right_answers_do_not_make_it_certain():
    fitted = Calibration().fitted(["a", "b"], np.array([[0.5, -0.5]] * 3), ["a"] * 3)
    assert 1 < fitted.scale < 2


def noisy(count, seed, noise=0.3):
    """That share of the labels is drawn at random."""
    rng, topics = random.Random(seed), list(language.TOPICS)
    return [
        {
            "text": line,
            "label": rng.choice(topics) if rng.random() < noise else language.topic(line),
        }
        for line in language.text(count, seed).splitlines()
    ]


@pytest.mark.parametrize(("name", "step"), [("tfidf", "linear"), ("bilstm", "classifier")])
def test_a_trained_classifier_is_as_sure_as_it_is_right(name, step):
    """The linear one calibrates on its training data, and the network on its validation data."""
    write("vectors.txt", "кошка 1 0\nпила 0 1\n")
    settings, data = {}, {"train": noisy(600, 0)}
    if name == "bilstm":
        settings = {"VECTORS": "vectors.txt", "train.epochs": 3}
        data = {"train": noisy(300, 0, noise=0), "valid": noisy(500, 1)}
    test = noisy(1000, 2)

    def gap(changes):
        changes |= settings | {"chainer.out": ["predicted", "probabilities"]}
        model = train_model(f"classify_{name}", changes, **data, overwrite=True)
        predicted, chances = model([row["text"] for row in test])
        accuracy = np.mean([row["label"] == p for row, p in zip(test, predicted, strict=True)])
        return abs(accuracy - np.mean([max(by_label.values()) for by_label in chances]))

    assert gap({}) < 0.06 < gap({f"chainer.{step}.calibrate": False})


def test_the_saved_thresholds_are_those_of_the_best_checkpoint():
    write("vectors.txt", "кошка 1 0\nпила 0 1\n")
    rows, valid = language.several_topics(60), language.several_topics(40, 1)
    settings = {"VECTORS": "vectors.txt", "train.epochs": 12, "train.batch_size": 8}
    settings |= {"train.patience": 12}
    model = train_model("classify_bilstm", settings, train=rows, valid=valid, test=valid)
    saved = Calibration.load(next(model.run_dir.rglob("calibration.json")).parent)
    texts, gold = [row["text"] for row in valid], [LabelSet(row["label"]) for row in valid]
    logits = build_model(model.run_dir, outputs=["logits"])(texts)
    scores = (np.array([list(row.values()) for row in logits]) - saved.biases) / saved.scale
    initial = Calibration.initial(gold, np.ones(3))
    again = initial.fitted(list(logits[0]), scores, gold)
    assert again.thresholds == pytest.approx(saved.thresholds, abs=0.05)


def test_a_network_calibrates_only_on_what_training_can_spare():
    def sets(rows):
        path = write("a.jsonl", "\n".join(map(json.dumps, rows)))
        files = Overrides(files={"train": [str(path)]})
        return {d.spec.split: d for d in load_sets(load_config("classify_transformer", files))}

    rows = [{"text": f"text {n}", "label": "common" if n % 4 else f"rare {n}"} for n in range(600)]
    assert list(sets(rows[:150])) == ["train"]
    held_out = sets(rows)["valid"].columns()["label"]
    assert set(held_out) == {"common"} and 15 < len(held_out) < 30
