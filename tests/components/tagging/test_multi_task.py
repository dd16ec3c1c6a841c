from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.tagging.parsing_metrics import Las, Uas
from components.tagging.relation_reader import RelationReader
from components.tagging.trees import best_tree
from pipeline import UserError, build_model, train_model
from tests.support import language
from tests.support.docs import blocks
from tests.support.language import write


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = word and heads[word - 1]
        return word == 0

    return list(heads).count(0) == 1 and all(map(reaches_root, range(1, len(heads) + 1)))


@given(st.integers(1, 5), st.integers(0, 999))
def test_the_best_tree_equals_a_search_of_all(count, seed):
    scores = np.random.RandomState(seed).randint(-5, 5, (count, count + 1)).astype(float)
    trees = filter(is_tree, product(range(count + 1), repeat=count))
    found = best_tree(scores)
    assert is_tree(found)
    assert scores[range(count), found].sum() == max(scores[range(count), t].sum() for t in trees)


def test_a_long_sentence_gets_a_tree_too():
    assert is_tree(best_tree(np.random.RandomState(0).randn(150, 151)))


def test_attachment_scores():
    gold, predicted = (
        [[(2, "nmod:poss"), (0, "root"), (2, "obj"), None]],
        [[(2, "nmod"), (0, "dep"), (1, "obj"), (1, "x")]],
    )
    assert [Uas()(gold, predicted).value, Las()(gold, predicted).value] == pytest.approx(
        [200 / 3, 100 / 3]
    )


def test_tags_and_trees_from_one_pass(cli):
    write("train.conllu", language.conllu(80))
    write("test.conllu", language.conllu(10, seed=1))
    options = ["--train", "train.conllu", "--test", "test.conllu", "--set", "train.batch_size=8"]
    scores = cli("train", "multi_pos_parser", *options, "--set", "train.epochs=12", "--json").json()
    assert scores["test"]["accuracy"] > 95 and scores["test"]["las"] > 80
    cli("evaluate", "--predictions", "out")
    Path("out/test.predictions.conllu").rename("checked.conllu")
    again = cli("evaluate", "--test", "checked.conllu", "--json").json()
    assert again["checked"]["las"] == again["checked"]["accuracy"] == 100

    model, passes = build_model("runs/multi_pos_parser"), []
    model._chain.component("tagger").featurizer.register_forward_hook(lambda *_: passes.append(1))
    _, _, trees = model(["что-то совсем новое здесь , да", "", "одно"])
    assert len(passes) == 1
    assert is_tree([head for head, _ in trees[0]]) and trees[1:] == [[], [(0, "dep")]]
    with pytest.raises(UserError, match="the limit is 1,000"):
        model([["a"] * 1001])


def test_entities_and_relations(cli):
    write("train.jsonl", language.relations(100))
    write("test.jsonl", language.relations(20, 1))
    options = ["--train", "train.jsonl", "--test", "test.jsonl", "--set", "train.epochs=12"]
    scores = cli("train", "multi_ner_relations", *options, "--json").json()["test"]
    assert scores["relation_f1"] == scores["entity_f1"] == 100
    _, _, relations = build_model("runs/multi_ner_relations")(["Anna founded Acme.", ""])
    assert relations == [[("founded_by", ("ORG", 2, 3), ("PER", 0, 1))], []]


def test_the_pages_relation_file_and_a_broken_one():
    [example] = blocks("multi-task.md", "json")
    [record] = RelationReader().read(write("a.json", example))
    assert record.values["ner"] == ["B-PER", "O", "O", "B-ORG", "O"]
    with pytest.raises(UserError, match="sentence 1: a relation names an entity that is not"):
        list(RelationReader().read(write("a.json", example.replace('"tail": 1', '"tail": 2'))))


def test_a_type_in_another_case_or_between_spaces_is_the_same_type():
    [example] = blocks("multi-task.md", "json")
    retyped = example.replace('"PER"', '" per"').replace("works_for", "Works_For ")
    first, *others = RelationReader().read(write("a.jsonl", retyped + example * 2))
    assert [record.values for record in others] == [first.values] * 2


def test_three_corpora_train_three_heads():
    def table(count, seed):
        lines = language.text(count, seed).splitlines()
        return "text,label\n" + "".join(f"{line},{line[0].isupper()}\n" for line in lines)

    settings = {"train.epochs": 8, "train.batch_size": 8}
    for name, file, make in (
        ("treebank", "conllu", language.conllu),
        ("entities", "iob", language.iob),
        ("table", "csv", table),
    ):
        for seed, (split, count) in enumerate((("train", 40), ("test", 10))):
            settings[f"data.{split}.{name}.source"] = str(
                write(f"{split}.{file}", make(count, seed))
            )
    model = train_model("multi_pos_ner_class", settings)
    assert model.scores["treebank"] == {"examples": 10, "pos_accuracy": 100}
    assert model.scores["entities"]["entity_f1"] == model.scores["table"]["label_accuracy"] == 100
    assert [column[0] for column in model(["Анна пила."])[1:]] == [
        ["PROPN", "NOUN", "PUNCT"],
        ["B-PER", "O", "O"],
        "True",
    ]
    assert Path("runs/multi_pos_ner_class/model/tagger/heads.2/inventory.json").exists()
