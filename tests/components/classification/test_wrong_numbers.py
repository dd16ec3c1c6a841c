"""Ways in which a classifier's scores could be wrong without a sign."""

import json

import pandas
import pytest

from components.classification import outcomes
from pipeline import UserError, build_model, evaluate_model, train_model
from tests.support import language, toy
from tests.support.language import write

FILMS = "text,label\nwarm film,1\nfine tale,1\ndull film,0\nslow tale,0\n"


@pytest.fixture
def films():
    settings = {"data.train.table.source": str(write("films.csv", FILMS)), "data.test": None}
    return train_model("classify_tfidf", settings)


def test_a_bare_path_keeps_the_readers_settings_and_a_run_remembers_them(cli):
    write("a.csv", "text,label,mood\n" + "warm,x,good\nfine,y,good\ndull,x,bad\nslow,y,bad\n")
    write("b.csv", "text,label,mood\nso warm,y,good\nso slow,x,bad\n")
    reading = "{table: {source: a.csv, label_column: mood}}"
    write("mine.yaml", f"{{extends: classify_tfidf, data: {{train: {reading}, test: {reading}}}}}")
    assert cli("train", "mine.yaml", "--train", "a.csv").code == 0
    assert build_model("runs/mine")(["warm"]) == ["good"]
    assert cli("evaluate", "runs/mine", "--test", "b.csv", "--json").json()["b"]["accuracy"] == 100


def test_a_bare_path_is_refused_where_the_sets_disagree(cli):
    tests = {
        name: {"class_name": "table_reader", "source": "a.csv", "label_column": name}
        for name in ("mood", "topic")
    }
    config = {"extends": "classify_tfidf", "data": {"test": tests | {"table": None}}}
    cli("check", write("mine.json", json.dumps(config)), "--test", "b.csv").fails_with(
        "differ in `label_column`", "NAME=PATH"
    )


@pytest.mark.parametrize(("train", "test"), [("a.csv", "b.csv"), ("table=a.csv", "table=b.csv")])
def test_a_test_file_is_scored_on_the_column_that_was_trained_on(cli, train, test):
    write("a.csv", "text,label,mood\nwarm,0,1\nfine,1,1\ndull,0,0\nslow,1,0\n")
    write("b.csv", "text,label,mood\nso warm,0,1\nso slow,1,0\n")
    setting = f"data.train.{'table' if '=' in train else 'a'}.label_column=mood"
    command = ["train", "classify_tfidf", "--train", train, "--test", test, "--set", setting]
    [trained] = cli(*command, "--json").json().values()
    assert (
        trained["accuracy"]
        == cli("evaluate", "--test", "b.csv", "--json").json()["b"]["accuracy"]
        == 100
    )


def test_a_run_in_another_encoding_garbles_no_utf8_file(cli):
    rows = "text,label\nтёплый,1\nскучный,0\n"
    write("old.csv", rows.encode("cp1251"))
    cli("train", "classify_tfidf", "--train", "old.csv", "--set", "data.train.old.encoding=cp1251")
    assert cli("evaluate", "--test", "old.csv", "--json").json()["old"]["accuracy"] == 100
    cli("evaluate", "--test", write("new.csv", rows)).fails_with("is UTF-8, not cp1251")


def test_a_model_of_pairs_takes_no_single_text(encoders, cli):
    write("pairs.csv", "text,text2,label\nthe key,is brass,1\nOslo,the fair,0\n")
    settings = {"data.train.table.source": "pairs.csv", "data.test": None, "train.epochs": 1}
    model = train_model("classify_transformer", settings | {"ENCODER": encoders["bert"]})
    with pytest.raises(UserError, match="trained on pairs"):
        model(pandas.read_csv("pairs.csv")["text"])
    cli("evaluate", "--test", write("films.csv", FILMS)).fails_with("the training data has pairs")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,label\nwarm,positive\ndull,negative\n", "knows no label"),
        ("text,is_verified\nwarm,0\ndull,0\n", "it has no labels"),
        ("ticket_id,text\nT1,warm\nT2,dull\n", "it has no labels"),
    ],
)
def test_a_test_set_without_a_known_label_gets_no_score(films, cli, content, cause):
    cli("evaluate", "--test", write("other.csv", content)).fails_with(cause)


def test_unknown_labels_are_counted_beside_the_scores(films, cli):
    write("some.csv", "text,label\nwarm,1\ndull,0\nso-so,2\nodd,3\n")
    scores = cli("evaluate", "--test", "some.csv", "--json").json()["some"]
    assert (scores["accuracy"], scores["unknown_labels"]) == (50, 2)
    assert "unknown_labels" in cli("evaluate", "--test", "some.csv").out


def test_a_tables_columns_are_the_inputs(films):
    frame = pandas.DataFrame({"id": [7, 8, 9], "text": ["dull", "warm", "slow"]}, index=[5, 1, 3])
    assert films(frame) == films(frame["text"]) == films.predict(frame)["predicted"] == [*"010"]
    with pytest.raises(UserError, match="no column 'text'"):
        films(frame.rename(columns={"text": "body"}))
    with pytest.raises(UserError, match="a whole table"):
        films(text=frame)


@pytest.mark.parametrize("name", ["frozen", "transformer", "bilstm"])
def test_a_long_text_is_read_to_its_end_unless_the_config_cuts_it(name, encoders):
    settings = {"data.train.table.source": str(write("a.csv", language.table(12)))}
    settings |= {"data.test": None, "chainer.out": ["logits"], "train.precision": "fp32"}
    if name == "bilstm":
        settings["VECTORS"] = str(write("vectors.txt", "кошка 1 0\nпила 0 1\n"))
    else:
        settings["ENCODER"] = encoders["bert"]
    opening = "the key " * 400
    inputs = [opening + "кошка", opening + "пила"]
    inputs += [("key", text) for text in inputs]
    logits = train_model(f"classify_{name}", settings)(inputs[:2] if name == "frozen" else inputs)
    assert all(first != second for first, second in zip(logits[::2], logits[1::2], strict=True))
    step = "features" if name == "frozen" else "classifier"
    cutting = settings | {f"chainer.{step}.max_length": 64}
    first, second = train_model(f"classify_{name}", cutting, overwrite=True)(inputs[:2])
    assert first == pytest.approx(second, abs=1e-6)


def test_a_script_that_a_frozen_encoder_lacks_shows_beside_the_scores(encoders):
    table = str(write("a.csv", "text,label\nთბილი ფილმი,1\nthe key,0\n"))
    sources = dict.fromkeys(("data.train.table.source", "data.test.table.source"), table)
    scores = train_model("classify_frozen", sources | {"ENCODER": encoders["bert"]}).scores
    assert scores["table"]["unknown_token_rate"] == 50


def test_a_students_run_does_not_stand_for_its_teachers_encoder(encoders, cli):
    data = {"data.train.table.source": str(write("a.csv", language.table(12))), "data.test": None}
    train_model("classify_transformer", data | {"ENCODER": encoders["bert"]}, run_dir="teacher")
    write("vectors.txt", "кошка 1 0\n")
    write(
        "student.yaml",
        """
        extends: classify_bilstm
        variables: {VECTORS: vectors.txt}
        chainer:
          pipe:
            - {id: teacher, config_path: teacher, in: [text], out: [theirs]}
        """,
    )
    train_model("student.yaml", data | {"train.epochs": 1})
    options = ["--train", "a.csv", *toy.set_options({"ENCODER": "runs/student"})]
    cli("train", "classify_frozen", *options).fails_with("no transformer of its own")


def test_outputs_that_nothing_reads_are_not_built(films, monkeypatch):
    monkeypatch.setattr(outcomes._Computed, "__getitem__", lambda *_: pytest.fail("built"))
    test = {"table": {"class_name": "table_reader", "source": "films.csv"}}
    assert evaluate_model("runs/classify_tfidf", {"data.test": test})["table"]["accuracy"] == 100
