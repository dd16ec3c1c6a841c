from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline import UserError
from pipeline.config.overrides import Overrides
from pipeline.data.leakage import find_leakage
from pipeline.data.sets import load_sets
from pipeline.runs.targets import load_config
from tests.support import language, toy
from tests.support.language import write


def sets(project, overrides=None):
    loaded = load_sets(load_config(project, Overrides(overrides or {})))
    return {data.spec.full_name: data for data in loaded}


def ids(data):
    return {record.id for record in data.records}


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.floats(0.01, 1), min_size=2, max_size=2), st.floats(0.001, 0.99), st.integers(0, 9)
)
def test_samples_are_nested_and_never_touch_the_holdout(project, fractions, holdout, seed):
    common = {"data.holdout": holdout, "data.seed": seed}
    small, large = (
        sets(project, common | {"data.train.main.fraction": share}) for share in sorted(fractions)
    )
    assert set() < ids(small["train.main"]) <= ids(large["train.main"])
    assert ids(small["valid.main"]) == ids(large["valid.main"]) != set()
    assert not large["train.main"].groups() & large["valid.main"].groups()


def test_sizes_and_seeds(project):
    assert [len(data.records) for data in sets(project).values()] == [81, 9, 7]
    limited = {"data.train.main.limit": 10, "data.holdout": 0}
    first = sets(project, limited)
    assert [len(data.records) for data in first.values()] == [10, 7]
    assert ids(first["train.main"]) == ids(sets(project, limited | {"train.seed": 5})["train.main"])
    assert ids(first["train.main"]) != ids(sets(project, limited | {"data.seed": 5})["train.main"])


def test_fraction_zero_removes_a_set_with_its_holdout(project):
    absent = {"class_name": "toy_reader", "source": "not-even-there.tsv", "fraction": 0}
    assert list(sets(project, {"data.train.other": absent})) == list(sets(project))


def test_two_sets_of_one_corpus_hold_out_the_same_groups(project):
    Path("part.tsv").write_text("".join(Path("train.tsv").read_text().splitlines(True)[:30]))
    loaded = sets(project, {"data.train.part": {"class_name": "toy_reader", "source": "part.tsv"}})
    assert "valid.part" in loaded
    assert not find_leakage(load_config(project), list(loaded.values())).warnings


def test_check_finds_test_data_that_was_trained_on(project, cli):
    assert "No scored set overlaps" in cli("check", project, "--data").out
    audit = cli("check", project, "--data", "--test", "main=train.tsv").out
    assert "81 of the 90 examples of test.main share" in audit


@pytest.mark.parametrize(
    ("content", "message"), [("", "holds no examples"), ("g\ta\t1\ng\tb\t0\n", "data.holdout=0")]
)
def test_too_little_data(project, content, message):
    Path("train.tsv").write_text(content)
    with pytest.raises(UserError, match=message):
        sets(project)


@pytest.mark.parametrize("folds", [2, 7, 30])
def test_folds_part_the_groups_and_nothing_of_a_fold_is_trained_or_validated_on(project, folds):
    Path("part.tsv").write_text("".join(Path("train.tsv").read_text().splitlines(True)[:90:2]))
    settings = {"data.train.part": {"class_name": "toy_reader", "source": "part.tsv"}}
    tested = []
    for fold in range(1, folds + 1):
        loaded = sets(project, settings | {"data.folds": folds, "data.fold": fold})
        assert not find_leakage(load_config(project), list(loaded.values())).warnings
        assert (
            sum(len(loaded[n].records) for n in ("train.main", "valid.main", "test.main-fold"))
            == 90
        )
        tested.append([record.id for record in loaded["test.main-fold"].records])
    assert sorted(int(name) for fold in tested for name in fold) == list(range(90))
    assert max(map(len, tested)) - min(map(len, tested)) <= 3


@pytest.mark.parametrize(
    ("folds", "fold", "message"), [(3, None, "both"), (3, 4, "from 1"), (31, 1, "fewer folds")]
)
def test_impossible_folds(project, folds, fold, message):
    with pytest.raises(UserError, match=message):
        sets(project, {"data.folds": folds, "data.fold": fold})


def test_a_raw_corpus_loses_the_test_sentences_and_nothing_else():
    tested = language.text(5, seed=1).splitlines()
    files = {
        "data.train.corpus.source": write("raw.txt", "\n".join([*"abcdefg", *tested])),
        "data.train.treebank.source": write("train.conllu", language.conllu(20)),
        "data.test.treebank.source": write("test.conllu", language.conllu(5, seed=1)),
    }
    found = sets(
        "pos_lstm", {key: str(path) for key, path in files.items()} | {"data.holdout": 0.3}
    )
    assert list(found) == ["train.corpus", "train.treebank", "valid.treebank", "test.treebank"]
    assert found["train.corpus"].columns()["text"] == [*"abcdefg"]


def test_resuming_tells_each_overlap_once_and_also_one_with_the_corpus_as_it_was_cut(cli):
    corpus = write("raw.txt", language.text(400, seed=1))
    treebank, later = (write(f"{seed}.conllu", language.conllu(5, seed)) for seed in (0, 1))
    command = [
        "train",
        "pos_lstm",
        "--train",
        f"corpus={corpus}",
        "--train",
        f"treebank={treebank}",
    ]
    command += ["--set", "train.epochs=1", "--set", "data.holdout=0"]
    command += ["--set", "chainer.vectors.size=4", "--resume", "--test"]
    for test in (treebank, treebank, later):
        assert cli(*command, f"treebank={test}").err.count("may be too high") == 1


def test_a_weight_without_effect_is_refused(project):
    with pytest.raises(UserError, match="sampling sets its share"):
        sets(project, {"data.train.main.weight": 2, "train.sampling": "uniform"})


@pytest.mark.parametrize(("examples", "held_out"), [(90, 18), (600, 51), (6000, 120)])
def test_the_default_holdout_is_large_enough_to_decide_by(project, examples, held_out):
    toy.write_examples("train.tsv", examples)
    assert len(sets(project, {"data.holdout": None})["valid.main"].records) == held_out


def test_early_stopping_never_rests_on_a_default_holdout_of_one_group(project, cli):
    toy.write_examples("train.tsv", 12)
    options = toy.set_options({"data.holdout": "null", "train.patience": 2})
    cli("train", project, *options).fails_with("would rest on 3 held-out examples")
