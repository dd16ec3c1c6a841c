"""Test examples that also shaped the model are found, in whatever form they were saved."""

from pathlib import Path

import pytest

from pipeline import UserError, evaluate_model, train_model
from pipeline.config.overrides import Overrides
from pipeline.data.sets import load_sets
from pipeline.runs.targets import load_config
from tests.support import language, toy
from tests.support.language import write

PARAGRAPHS = [
    "The ferry leaves the northern pier at noon. Its captain has sailed for thirty years.",
    "A lighthouse stands on the outer reef. Nobody has lived there since the great storm.",
]
OTHER = "Bread is baked in the village on every market day.\n" * 2 + "Sheep graze on the hills."


def as_conllu(words):
    return "".join(f"{n}\t{w}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, w in enumerate(words, 1))


@pytest.mark.parametrize(
    ("in_test", "in_corpus"),
    [
        ("don’t wake the keeper", "Don't wake the keeper!"),
        ("вели́кая река́ течёт", "Великая река течёт"),
    ],
)
def test_a_raw_corpus_loses_the_test_texts_however_they_are_typed(in_test, in_corpus):
    files = {
        "train": [
            f"corpus={write('raw.txt', in_corpus + chr(10) + OTHER)}",
            f"treebank={write('train.conllu', language.conllu(3))}",
        ],
        "test": [str(write("test.conllu", as_conllu(in_test.split())))],
    }
    corpus, *_ = load_sets(load_config("pos_lstm", Overrides(files=files)))
    assert {record.values["text"] for record in corpus.records} == set(OTHER.splitlines())


@pytest.mark.parametrize("trained_on", ["pages.xml.bz2", "plain.txt"])
def test_a_dump_and_plain_text_overlap_in_both_directions(trained_on, cli):
    write("pages.xml.bz2", language.dump([("Port", 0, "\n\n".join(PARAGRAPHS))]))
    write("plain.txt", "\n".join(PARAGRAPHS))
    train_model("lm_ngram", {"data.train.corpus.source": trained_on, "data.holdout": 0})
    [tested_on] = {"pages.xml.bz2", "plain.txt"} - {trained_on}
    [scores] = cli("evaluate", "--test", tested_on, "--json").json().values()
    assert scores["overlapping_examples"] == scores["examples"]


def test_the_score_without_the_overlap_stands_beside_the_whole_one(cli):
    rows = "a warm film.,good\na fine tale.,good\na dull film.,bad\na slow tale.,bad\n"
    write("train.csv", f"text,label\n{rows}")
    write("test.csv", "text,label\nA warm film!,good\nA dull film?,bad\nfine,good\nslow,good\n")
    result = cli("train", "classify_tfidf", "--train", "train.csv", "--test", "test.csv", "--json")
    scores = result.json()["test"]
    assert (scores["accuracy"], scores["accuracy_without_overlap"]) == (75, 50)
    assert scores["overlapping_examples"] == 2
    assert cli("evaluate", "--json").json() == {"test": scores}
    assert "accuracy_without_overlap" in cli("report", "runs/classify_tfidf").out


def test_a_fold_is_not_trained_on_under_other_punctuation():
    texts = [f"text number {number}{mark}" for number in range(20) for mark in ".!"]
    write("all.csv", "text,label\n" + "".join(f"{text},{len(text) % 2}\n" for text in texts))
    settings = {"data.train.table.source": "all.csv", "data.test": None, "data.folds": 4}
    train, fold = load_sets(load_config("classify_tfidf", Overrides(settings | {"data.fold": 1})))
    trained, tested = ({r.values["text"][:-1] for r in data.records} for data in (train, fold))
    assert trained and tested and not trained & tested


def test_the_file_that_chose_the_checkpoint_is_told_of(project, cli):
    toy.write_examples("valid.tsv", 9, seed=2)
    options = ["--valid", "valid.tsv", "--set", "train.patience=2", "--set", "data.holdout=null"]
    assert cli("train", project, *options).code == 0
    result = cli("evaluate", "--test", "valid.tsv", "--json")
    assert result.json()["valid"]["overlapping_examples"] == 9
    assert "was validated on" in result.err


def test_an_index_that_is_cut_or_gone_is_told_of(project, cli):
    index = train_model(project).run_dir / "groups.bin"
    index.write_bytes(index.read_bytes()[:80])
    cli("evaluate").fails_with("groups.bin is damaged")
    index.unlink()
    assert "has no groups.bin" in cli("evaluate").err


def test_predictions_in_the_treebanks_folder_never_become_gold():
    write("ud/a.conllu", language.conllu(6))
    sources = {"data.train.treebank.source": "ud", "data.test.treebank.source": "ud"}
    train_model("pos_majority", sources)
    before = evaluate_model("pos_majority", sources, predictions="ud")
    assert Path("ud/treebank.predictions.conllu").exists()
    assert evaluate_model("pos_majority", sources) == before
    assert before["treebank"]["examples"] == 6
    with pytest.raises(UserError, match="are no gold labels"):
        evaluate_model(
            "pos_majority",
            sources | {"data.test.treebank.source": "ud/treebank.predictions.conllu"},
        )
