"""Several labels for a text, numbers, and class weights, from training to export."""

import numpy as np
import pytest
import torch
import transformers

from pipeline import UserError, build_model, train_model
from tests.support import language
from tests.support.language import write

TEXTS = [row["text"] for row in language.several_topics(12, 5)]


def settings_for(name, encoders):
    write("vectors.txt", "кошка 1 0\nпила 0 1\n")
    quick = {"train.learning_rate": 3e-3, "train.epochs": 10, "train.batch_size": 8}
    return {
        "tfidf": {},
        "frozen": {"ENCODER": encoders["bert"], "chainer.linear.c": 1e4},
        "transformer": {"ENCODER": encoders["roberta"], "train.precision": "fp32", **quick},
        "bilstm": {"VECTORS": "vectors.txt", "train.epochs": 8, "train.batch_size": 8},
    }[name]


def stock_logits(cli, run):
    assert cli("export", run, "stock").code == 0
    tokenizer = transformers.AutoTokenizer.from_pretrained("stock")
    model = transformers.AutoModelForSequenceClassification.from_pretrained("stock").eval()
    with torch.no_grad():
        return model(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits, model.config


@pytest.mark.parametrize("name", ["tfidf", "frozen", "transformer", "bilstm"])
def test_each_config_learns_several_labels(name, encoders, cli):
    train, test = language.several_topics(150), language.several_topics(40, 1)
    trained = train_model(f"classify_{name}", settings_for(name, encoders), train=train, test=test)
    assert trained.scores["test"]["micro_f1"] > 80  # all labels for each text would give 71
    predicted, chances = build_model(trained.run_dir, outputs=["predicted", "probabilities"])(TEXTS)
    assert predicted == trained(TEXTS)
    assert {len(labels) for labels in predicted} >= {1, 2}
    assert max(sum(by_label.values()) for by_label in chances) > 1.2
    if name == "transformer":
        logits, config = stock_logits(cli, trained.run_dir)
        chosen = [[config.id2label[n] for n in np.flatnonzero(row > 0)] for row in logits]
        assert (config.problem_type, chosen) == ("multi_label_classification", predicted)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_predicted_lists_can_be_trained_on(suffix, cli):
    model = train_model("classify_tfidf", train=language.several_topics(60))
    write("new.txt", "\n".join(TEXTS))
    files = ["--input", "new.txt", "--output", f"out.{suffix}", "--keep-input"]
    assert cli("predict", model.run_dir, *files).code == 0
    again = train_model(
        "classify_tfidf", train=f"out.{suffix}", columns={"label": "predicted"}, run_dir="again"
    )
    assert again(TEXTS) == model(TEXTS)


@pytest.mark.parametrize("name", ["tfidf", "transformer"])
def test_each_regressor_learns_in_the_labels_own_unit(name, encoders, cli):
    train, test = write("a.csv", language.ratings(150)), write("b.csv", language.ratings(30, 1))
    model = train_model(f"regress_{name}", settings_for(name, encoders), train=train, test=test)
    assert model.scores["b"]["pearson"] > 0.9 and model.scores["b"]["rmse"] < 60
    assert build_model(model.run_dir)(TEXTS) == pytest.approx(model(TEXTS))
    if name == "transformer":
        logits, config = stock_logits(cli, model.run_dir)
        assert config.problem_type == "regression"
        assert logits[:, 0].tolist() == pytest.approx(model(TEXTS), rel=1e-3)


def test_numbers_and_classes_are_not_mixed_up():
    ratings = write("a.csv", language.ratings(30))
    with pytest.raises(UserError, match="regress_tfidf"):
        train_model("classify_tfidf", train=ratings)
    with pytest.raises(UserError, match="regress_"):
        train_model("classify_tfidf", train=ratings, reader={"label_type": "number"})
    with pytest.raises(UserError, match=r"row 2: the label '\w+' is no number"):
        train_model("regress_tfidf", train=write("b.csv", language.table(30)))


@pytest.mark.parametrize(
    ("name", "key"), [("tfidf", "chainer.linear"), ("bilstm", "chainer.classifier.head")]
)
def test_class_weights_move_the_decision_but_not_the_probabilities(name, key, encoders):
    rows = [{"text": "maybe", "label": label} for label in ["ham"] * 90 + ["spam"] * 30]

    def outputs(weights):
        settings = settings_for(name, encoders) | {"data.holdout": 0}
        settings |= {f"{key}.class_weights": weights, "chainer.out": ["predicted", "probabilities"]}
        model = train_model(f"classify_{name}", settings, train=rows, overwrite=True)
        [label], [chances] = model(["maybe"])
        return label, chances["spam"]

    assert outputs({"spam": 1})[0] == "ham"
    label, chance = outputs({"spam": 6})
    assert label == "spam" and chance < 0.5
    with pytest.raises(UserError, match=r"no label 'spm'\. Did you mean 'spam'"):
        outputs({"spm": 2})
