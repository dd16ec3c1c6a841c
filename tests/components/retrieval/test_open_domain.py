import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
import yaml

from components.encoders.sentence_encoder import SentenceEncoder
from components.qa.squad_reader import SquadReader
from pipeline import build_model, train_model
from pipeline.config.overrides import Overrides
from pipeline.data.sets import load_sets
from pipeline.runs.targets import load_config
from tests.support import language, tiny
from tests.support.language import write

DOCUMENTS = {
    "fair.md": "# The fair\n\nOslo hosts the fair every June.",
    "tools/key.txt": "The key to the old library is made of brass.",
    "river.txt": "Волга впадает в Каспийское море.",
}


@pytest.fixture
def documents():
    for name, text in DOCUMENTS.items():
        write(f"docs/{name}", text)


def test_from_a_folder_to_an_answer_with_its_source(documents, encoders, real_reader, cli):
    command = ["train", "odqa", "--train", "docs", "--set", f"ENCODER={encoders['bert']}"]
    assert "Embedding 3 of 3 texts" in cli(*command).err
    first = np.load("runs/odqa/model/vectors/vectors.npy")
    write("docs/cafe.txt", "The cafe Fuglen opened in 1963.")
    assert "Embedding 1 of 4 texts" in cli(*command, "--overwrite").err
    assert (np.load("runs/odqa/model/vectors/vectors.npy")[1:] == first).all()
    other = ["--set", "chainer.vectors.encoder.max_length=9", "--overwrite"]
    assert "Embedding 4 of 4 texts" in cli(*command, *other).err

    shutil.rmtree("docs")
    shutil.move("runs/odqa", "moved")
    model = build_model("moved", {"chainer.out": ["answer", "document", "offset", "passage"]})
    answers, names, offsets, passages = model(
        ["Which city hosts the fair?", "What is the key made of?", " "]
    )
    assert answers == ["Oslo", "brass", ""]
    assert names == ["fair.md", "tools/key.txt", None]
    assert (offsets[0], passages[0]) == (DOCUMENTS["fair.md"].index("Oslo"), DOCUMENTS["fair.md"])
    assert isinstance(model._chain.component("vectors").vectors, np.memmap)

    tiny.write_questions(
        "mine.jsonl", [(DOCUMENTS["tools/key.txt"], "What is the key made of?", "brass")]
    )
    scores = cli("evaluate", "moved", "--test", "mine.jsonl", "--json").json()["mine"]
    assert scores["answer_f1"] == scores["recall_at_1"] == scores["mrr"] == 100
    assert scores["seconds_reader"] > 0


def test_an_empty_folder_and_an_unreadable_file(documents, cli):
    Path("nothing").mkdir()
    cli("train", "odqa", "--train", "nothing").fails_with("holds no document")
    write("docs/old.txt", "Волга".encode("cp1251"))
    cli("train", "odqa", "--train", "docs").fails_with("old.txt, line 1: this is not UTF-8")


def test_the_cascade_trains_its_children_and_scores_every_stage(encoders):
    for name, seed in (("train", 0), ("test", 1)):
        lines = [line for line in language.text(40, seed).splitlines() if len(line.split()) > 4]
        tiny.write_questions(
            f"{name}.jsonl", [(line, line[-14:], line.split()[0]) for line in lines]
        )

    def config(name, base, train, test=None, **more):
        data = {
            "train": dict.fromkeys(train[1:]) | {train[0]: {"source": "train.jsonl"}},
            "test": test,
        }
        tree = {"extends": base, "data": data, "train": {"epochs": 1}} | more
        return str(write(f"{name}.yaml", yaml.safe_dump(tree)))

    tiny_encoder = {"ENCODER": encoders["bert"]}
    config("teacher", "ranker_mbert", ["en", "ru"], variables=tiny_encoder)
    one_layer = {"pipe": [{"id": "classifier", "featurizer": {"layers": 1}}]}
    config(
        "student",
        "ranker_student",
        ["en", "ru"],
        variables={"TEACHER": "teacher.yaml"},
        chainer=one_layer,
    )
    config("reader", "reader_squad2_sberquad", ["en", "ru"], variables=tiny_encoder)
    settings = tiny_encoder | {"STUDENT": "student.yaml", "READER": "reader.yaml"}
    for key in ("train.documents_uk", "train.documents_en", "train.pairs_ru", "test.uk", "test.en"):
        settings[f"data.{key}"] = None
    settings |= {"data.test.pairs_uk": None, "data.test.pairs_en": None}
    for key in ("train.documents", "test.ru", "test.pairs_ru"):
        settings[f"data.{key}.source"] = "test.jsonl"
    settings |= {"data.train.pairs_en.source": "train.jsonl", "chainer.xgboost.trees": 20}
    model = train_model("odqa_cascade", settings | {"chainer.xgboost.compare": True})
    stages = {
        "answer_f1",
        "recall_at_10",
        "ranking_f1_at_50",
        "ranking_f1_at_10",
        "seconds_student",
    }
    assert stages < model.scores["ru"].keys()
    assert model.scores["ru"]["recall_at_10"] > 30
    assert 0 < model.scores["pairs_ru"]["pair_f1"] <= 100
    expected = model(["кошка бегает", ""])
    for name in ("teacher", "student", "reader"):
        shutil.rmtree(f"runs/{name}")
    assert build_model("runs/odqa_cascade")(["кошка бегает", ""]) == expected


def test_sentence_vectors_equal_the_stock_mean(encoders):
    texts = ["Oslo hosts the fair", "key", "Oslo hosts the fair"]
    stock = transformers.AutoModel.from_pretrained(encoders["bert"])
    with torch.no_grad():
        means = [
            stock(**tiny.tokenizer("bert")(t, return_tensors="pt"))[0][0].mean(0) for t in texts
        ]
    expected = torch.nn.functional.normalize(torch.stack(means)).numpy()
    np.testing.assert_allclose(SentenceEncoder(encoders["bert"]).matrix(texts), expected, atol=1e-5)


def test_a_sentence_encoder_pools_as_its_files_say_also_once_saved(encoders):
    folder = shutil.copytree(encoders["bert"], "cls")
    write("cls/1_Pooling/config.json", '{"pooling_mode_cls_token": true, "pooling_mode_x": false}')
    SentenceEncoder(folder).save(Path("saved"))
    first, mean = (SentenceEncoder(folder, how).matrix(["key"]) for how in ("first", "mean"))
    assert (SentenceEncoder("saved").matrix(["key"]) == first).all() and (first != mean).any()


def test_no_held_out_or_barred_paragraph_is_trained_on_even_as_a_negative():
    rows = [(line, line[-14:], "zzz") for line in language.text(40).splitlines()]
    data = {"source": tiny.write_questions("all.jsonl", rows)}
    data |= {"class_name": "qa_pairs_reader", "without": tiny.write_questions("b.jsonl", rows[:5])}
    changes = Overrides({"data": {"train": {"own": data}, "holdout": 0.2}})
    train, valid = (data.columns() for data in load_sets(load_config("ranker_mbert", changes)))
    pairs = zip(valid["text"], valid["label"], strict=True)
    unseen = {text for (_, text), label in pairs if label == "relevant"} | {
        row[0] for row in rows[:5]
    }
    assert len(unseen) > 8
    assert not unseen & {text for _, text in train["text"]}


def test_questions_can_come_from_a_parallel_file():
    tiny.write_questions("en.jsonl", [("Oslo hosts it.", "Who?", "Oslo")])
    tiny.write_questions("ru.jsonl", [("Осло.", "Кто?", "Осло")])
    [record] = SquadReader(questions_from=Path("ru.jsonl")).read(Path("en.jsonl"))
    assert (record.values["context"], record.values["question"]) == ("Oslo hosts it.", "Кто?")
