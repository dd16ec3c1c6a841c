"""`--train`, `--valid` and `--test`."""

from pathlib import Path

import pytest

from pipeline import ROOT, UserError
from pipeline.config.overrides import Overrides
from pipeline.runs.targets import load_config

MAIN = Path(ROOT) / "configs" / "squad_mbert_en_ru.json"


def sets_with(config=MAIN, **files):
    specs = load_config(config, Overrides(files=files)).sets()
    return {spec.full_name: Path(spec.keys.source).name for spec in specs}


def test_a_named_file_changes_only_that_source():
    assert sets_with(train=["ru=mine.json"]) == {
        "train.en": "squad:train",
        "train.ru": "mine.json",
        "valid.en": "squad:train",
        "valid.ru": "mine.json",
        "test.en": "squad:dev",
        "test.ru": "sberquad:dev",
    }


def test_a_bare_train_file_drops_the_other_sets():
    assert sets_with(train=["a.json.gz"]) == {"train.a": "a.json.gz", "valid.a": "a.json.gz"}
    assert list(sets_with(train=["a.json"], valid=["v.json"], test=["ru=t.json", "u.json"])) == [
        "train.a",
        "valid.v",
        "test.ru",
        "test.u",
    ]
    assert list(sets_with("qa_pretrained", train=["train.json"])) == ["train.train", "valid.train"]


def test_own_files_may_have_any_name_and_replace_sets_that_metrics_name():
    labels = sets_with("squad_mbert_en_zh", train=["test.json"], test=["valid.json"])
    assert list(labels) == ["train.test", "valid.test", "test.valid"]


def test_file_options_that_are_unclear():
    with pytest.raises(UserError, match="two sets would be named 'dev'"):
        sets_with(test=["a/dev.json", "b/dev.json"])
    with pytest.raises(UserError, match="Did you mean 'ru'"):
        sets_with(test=["rus=dev.json"])
