"""A key that would do nothing is refused, and so is a default that suits only other data."""

import pytest

from tests.support import language, sweeps
from tests.support.language import write


@pytest.mark.parametrize("verb", ["check", "train"])
@pytest.mark.parametrize(
    ("config", "setting", "cause"),
    [
        ("vectors", "train.learning_rate=0.1", "no Model is trained here"),
        ("classify_tfidf", "train.epochs=9", "no Model is trained here"),
        ("lm_lstm", "train.frozen_layers=1", "no pretrained layer is fine-tuned"),
        ("pos_best", "train.layer_decay=0.9", "no pretrained layer is fine-tuned"),
        ("pos_small", "train.validate_every=5", "there is no valid set"),
    ],
)
def test_a_key_without_effect(cli, verb, config, setting, cause):
    key = setting.partition("=")[0]
    cli(verb, config, "--set", setting).fails_with(f"--set: {key}: it has no effect", cause)


def test_the_remedy_names_the_components_own_key(cli):
    write("mine.yaml", "{extends: vectors, variables: {METHOD: cbow}, train: {epochs: 9}}")
    cli("check", "mine.yaml").fails_with("mine.yaml: train.epochs", "Set chainer.vectors.epochs")


def test_a_key_that_a_config_only_inherits_may_be_idle(cli):
    assert cli("check", write("mine.yaml", "{extends: demo, data: {train: null}}")).code == 0


@pytest.mark.parametrize(
    ("config", "option", "remedy"),
    [
        ("pos_pretrained", "komi.conllu", "--set SOURCE="),
        ("pos_lstm", "treebank=komi.conllu", "--train corpus="),
    ],
)
def test_another_treebank_never_meets_the_default_corpus(cli, config, option, remedy):
    write("komi.conllu", language.conllu(4))
    cli("train", config, "--train", option).fails_with("suits only ud:Erzya-JR", remedy)


@pytest.mark.parametrize("name", ["20e4", "007", "1_000"])
def test_a_files_name_may_look_like_a_number(cli, name):
    write(name, language.table(9))
    settings = ["--set", f"data.train.table.source={name}", "--set", "data.test=null"]
    assert "train.table: 9 examples" in cli("check", "classify_tfidf", "--data", *settings).out


def test_a_sweeps_shared_key_must_serve_some_trial(cli, runner):
    write("a.conllu", language.conllu(6))
    write("often.yaml", "{extends: pos_small, data: {holdout: 0.3}, train: {validate_every: 1}}")
    variants = {
        "baseline": {"config": "pos_majority"},
        "unvalidated": {"config": "often.yaml", "data.holdout": 0},
    }
    study = sweeps.write(config="pos_small", variants=variants, set={"train.epochs": 1})
    for _ in range(2):
        assert cli("sweep", study, "--train", "a.conllu").code == 0
    assert len(runner.started) == 2
    study = sweeps.write("idle", config="pos_majority", set={"train.epochs": 1})
    cli("sweep", study, "--train", "a.conllu").fails_with("train.epochs, in every trial")
