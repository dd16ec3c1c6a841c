import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.feature_extraction.text import TfidfVectorizer

from components.classification.bag_of_words import BagOfWords, stacked
from components.classification.classifier import Classifier
from components.classification.head import ClassHead, TeacherTarget
from components.encoders.transformer.model import Transformer
from pipeline import Packing, UserError, Vectors, build_model, train_model
from tests.support import language, tiny
from tests.support.docs import blocks
from tests.support.language import write

TEXTS = ["кошка бегает", "", "пила " * 2000, "лопата ломает кувалда"]


def table(name, count, seed):
    return str(write(name, language.table(count, seed)))


@pytest.fixture
def sets():
    return {
        "data.train.table.source": table("train.csv", 120, 0),
        "data.test.table.source": table("test.csv", 20, 1),
    }


@pytest.mark.parametrize("name", ["tfidf", "frozen", "transformer", "bilstm"])
def test_each_config_learns_and_labels_alike_in_any_batch(name, sets, encoders):
    write("vectors.txt", "кошка 1 0\nпила 0 1\n")
    by_name = {
        "frozen": {"ENCODER": encoders["bert"], "chainer.linear.c": 1e4},
        "transformer": {
            "ENCODER": encoders["roberta"],
            "train.learning_rate": 2e-3,
            "train.epochs": 10,
            "train.batch_size": 8,
        },
        "bilstm": {"VECTORS": "vectors.txt", "train.epochs": 4},
    }
    settings = sets | by_name.get(name, {}) | {"chainer.out": ["predicted", "probabilities"]}
    assert train_model(f"classify_{name}", settings).scores["table"]["accuracy"] >= 85
    shutil.move(f"runs/classify_{name}", "moved")
    model = build_model("moved")
    for text, label, together in zip(TEXTS, *model(TEXTS), strict=True):
        assert model([text])[1][0] == pytest.approx(together, abs=1e-4)
        assert sum(together.values()) == pytest.approx(1)
        assert together[label] == max(together.values())


def test_a_users_own_table(cli):
    write("mine.csv", "Text;Label\ngood;NA\nfine;NA\nbad;spam\npoor;spam\nunsure;\n")
    write("check.csv", "text,label\nso bad,SPAM\ngood one,NA\n")
    scores = cli("train", "classify_tfidf", "--train", "mine.csv", "--test", "check.csv", "--json")
    assert scores.json()["check"]["macro_f1"] == 100
    assert build_model("runs/classify_tfidf")(["good", "poor"]) == ["NA", "spam"]
    write("one.csv", "text,label\na,x\nb,x\n")
    cli("train", "classify_tfidf", "--train", "one.csv", "--overwrite").fails_with(
        "only the label 'x'"
    )


def test_tfidf_equals_scikit_learns():
    texts = language.text(20).replace(" .", "").splitlines()
    ours, theirs = (
        BagOfWords(character_ngrams=0),
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
    )
    ours.fit(texts[:15])
    expected = theirs.fit(texts[:15]).transform(texts).toarray()
    np.testing.assert_allclose(stacked(ours(texts)).toarray(), expected, atol=1e-6)


def test_a_linear_model_can_tell_whether_two_texts_match():
    def pairs(name, seed):
        lines = language.text(300, seed).splitlines()
        rows = (
            f"{a},{b},{language.topic(a) == language.topic(b)}\n"
            for a, b in zip(lines[::2], lines[1::2], strict=True)
        )
        return str(write(name, "text,second_text,label\n" + "".join(rows)))

    settings = {
        "data.train.table.source": pairs("a.csv", 0),
        "data.test.table.source": pairs("b.csv", 1),
    }
    model = train_model("classify_tfidf", settings)
    assert model.scores["table"]["accuracy"] > 85
    assert model([["кошка бегает .", "кошка бегает ."]]) == ["True"]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_cutting_equals_the_tokenizers_own(family, encoders):
    ours, theirs = Transformer(encoders[family]).tokenizer, tiny.tokenizer(family)
    for texts in [("key " * 30,), ("Oslo", "the fair"), ("key", "now " * 30), ("is " * 30, "key")]:
        [[encoding]] = ours.encode_windows([texts if len(texts) > 1 else texts[0]], 16, cut=True)
        assert encoding.ids.tolist() == theirs(*texts, truncation=True, max_length=16)["input_ids"]


def test_the_students_loss_is_the_published_one():
    head = ClassHead(dropout=0, label_weight=0.3)
    head.build(4)
    head.survey(["b", "a"])
    vectors = Vectors(torch.randn(2, 4), Packing([1, 1], torch.device("cpu")))
    logits = head.projection(vectors.values)
    plain = torch.nn.functional.cross_entropy(logits, torch.tensor([1, 0]), reduction="none")
    error = torch.nn.functional.mse_loss(logits[0], torch.tensor([-1.0, 2.0]))
    total, items = head.loss(vectors, [TeacherTarget("b", {"b": 2.0, "a": -1.0}), "a"])
    torch.testing.assert_close(total / items, (0.3 * plain[0] + 0.7 * error + plain[1]) / 2)
    with pytest.raises(UserError, match="the teacher has no label 'a'"):
        head.loss(vectors, [TeacherTarget("b", {"b": 2.0}), "a"])


def test_a_student_starts_from_its_teachers_layers_which_run_once(sets, encoders, monkeypatch):

    fast = sets | {"train.learning_rate": 5e-3, "train.batch_size": 8}
    train_model(
        "classify_transformer", fast | {"ENCODER": encoders["bert"]}, run_dir="runs/teacher"
    )
    asked, predict = [], Classifier.predict

    def counted(self, text):
        asked.append(len(text))
        return predict(self, text)

    counted.__annotations__ = predict.__annotations__
    monkeypatch.setattr(Classifier, "predict", counted)
    config = write("student.yaml", blocks("classification.md", "yaml")[0])
    student = train_model(config, fast | {"chainer.classifier.featurizer.layers": 1})
    assert asked == [120, 20]
    assert student.scores["table"]["accuracy"] >= 85

    still = {"train.learning_rate": 1e-30, "train.weight_decay": 0, "train.max_steps": 1}
    train_model(config, sets | still | {"chainer.classifier.featurizer.layers": 1}, run_dir="still")
    file = "model/classifier/featurizer/model.safetensors"
    students, teachers = load_file(Path("still", file)), load_file(Path("runs/teacher", file))
    assert len(students) < len(teachers)
    torch.testing.assert_close(students, {name: teachers[name] for name in students})
