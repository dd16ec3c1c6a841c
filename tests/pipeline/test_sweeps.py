import json
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline import train_model
from pipeline.config.overrides import Overrides
from pipeline.studies.folder import label, trial_name
from pipeline.studies.sweep_file import load_sweep, shipped_sweeps
from tests.support import sweeps, toy
from tests.support.sweeps import GRID

pytestmark = pytest.mark.usefixtures("project")
SLOW, FAST = "learning_rate=1e-05,seed=0", "learning_rate=0.05,seed=0"


def names(file, **overrides):
    return [trial.point.name for trial in load_sweep(str(file), Overrides(**overrides)).trials]


def test_trials_are_the_product_of_variants_grid_seeds_and_folds(cli):
    file = sweeps.write(grid=GRID, variants={"a": None, "b": {"SIZE": 4}}, seeds=[3, 4], folds=3)
    trials = load_sweep(str(file), Overrides()).trials
    settings = {
        (config.variables["SIZE"], config.train.learning_rate, config.train.seed, config.fold)
        for _, config in trials
    }
    assert len(settings) == len(trials) == 24
    listed = cli("sweep", file, "--dry-run")
    assert "learning_rate=0.05,variant=b,seed=4,fold=3   new" in listed.out
    assert "Disk:" in listed.err
    assert not Path("runs").exists()


def test_a_variant_that_fixes_or_removes_a_key_is_not_swept_over_it():
    extra = {"class_name": "toy_reader", "source": "train.tsv"}
    file = sweeps.write(
        set={"data.train.extra": extra},
        grid={"data.train.extra.fraction": [0.1, 0.5]},
        variants={
            "part": {},
            "all": {"data.train.extra.fraction": 1},
            "no": {"data.train.extra": None},
        },
    )
    assert names(file) == [
        *("fraction=0.1,variant=part,seed=0", "fraction=0.5,variant=part,seed=0"),
        *("variant=all,seed=0", "variant=no,seed=0"),
    ]


def test_a_whole_set_does_not_erase_what_a_variant_says_of_it():
    corpus = {"data.train.main": {"class_name": "toy_reader", "source": "test.tsv"}}
    file = sweeps.write(
        variants={"few": {"data.train.main.limit": 2}}, grid={"corpus": {"a": corpus}}
    )
    [(_, config)] = load_sweep(str(file), Overrides()).trials
    assert config.sets("train")[0].keys.limit == 2


def test_paths_start_at_the_sweep_file_and_the_command_line_wins():
    Path("sub").mkdir()
    shutil.copy("train.tsv", "sub/mine.tsv")
    file = sweeps.write(
        "sub/study", config="../toy.yaml", set={"data.train.main.source": "mine.tsv"}
    )
    for files, expected in (({}, "sub/mine.tsv"), ({"train": ["main=test.tsv"]}, "test.tsv")):
        [(_, config)] = load_sweep(str(file), Overrides(files=files)).trials
        assert config.sets("train")[0].keys.source == str(Path(expected).resolve())


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"gird": GRID}, [], "Did you mean 'grid'?"),
        ({"grid": {"train.epochs": [1, -1]}}, [], "In the trial epochs=-1"),
        ({"grid": {"train.epoch": [1, 2]}}, [], "Did you mean 'epochs'?"),
        ({"grid": {"train.epochs": 1}}, [], "give a list of values"),
        ({"grid": {"train.epochs": [1, 1]}}, [], "given twice"),
        ({"grid": {"data.test.main.source": ["test.tsv", "gone.tsv"]}}, [], "gone.tsv does not"),
        ({"grid": {"seed": [1, 2]}}, [], "Use `seeds`"),
        ({"seeds": [1, 1]}, [], "seeds"),
        ({"seeds": 10**12}, [], "10,000 trials"),
        ({"seeds": 2, "grid": {"train.seed": [5, 6]}}, [], "train.seed"),
        ({"keep": "last"}, [], "keep"),
        ({"keep": "best", "set": {"data.holdout": 0}}, [], "no valid set"),
        ({"grid": GRID, "report": {"rows": ["learning_rate"]}}, [], "'train.learning_rate'?"),
        ({"grid": GRID}, ["--set", "train.learning_rate=1"], "the command line changes"),
        ({"grid": {"data.test.main.source": ["test.tsv"]}}, ["--test", "main=x"], "command line"),
        ({"variants": {"a": {"SIZE": 2}}, "grid": {"b": {"c": {"SIZE": 3}}}}, [], "both set SIZE"),
        ({"variants": {"a": {"data.test.main": None}}}, ["--test", "main=x"], "command line"),
        ({"report": {"metrics": "toy_acuracy"}}, [], "Did you mean 'toy_accuracy'?"),
        ({}, ["--cpus", "9999"], "Lower --cpus"),
    ],
)
def test_mistakes_are_found_before_any_trial_starts(cli, keys, options, message):
    cli("sweep", sweeps.write(**keys), *options).fails_with(message)
    assert not Path("runs").exists()


def test_a_folder_with_other_files_is_left_alone(cli):
    cli("sweep", sweeps.write(), "--run-dir", ".").fails_with("not a sweep")


def test_the_shipped_sweeps_are_valid():
    tables = {"vectors_table", "pos_table"}  # counted with the taggers' tests
    counts = {name: len(names(name)) for name in shipped_sweeps().keys() - tables}
    assert counts == {"cross_lingual_table": 34, "learning_curve_ru": 16, "learning_curve_zh": 16}
    trials = load_sweep("cross_lingual_table", Overrides()).trials
    assert sum(len(config.sets("test")) for _, config in trials) == 2 * 19


def test_running_again_trains_only_what_is_missing(cli, runner):
    assert cli("sweep", sweeps.write(grid=GRID)).code == 0
    assert cli("sweep", sweeps.write(grid=GRID)).code == 0
    assert runner.started == [SLOW, FAST]
    assert cli("sweep", sweeps.write(grid=GRID, seeds=2)).code == 0
    assert runner.started[2:] == [name.replace("seed=0", "seed=1") for name in (SLOW, FAST)]
    assert len(sweeps.rows()) == 4


@pytest.mark.parametrize("change", ["train.epochs=4", "train.batch_size=4"])
def test_a_changed_trial_is_refused_or_trained_anew(cli, runner, change):
    file = sweeps.write()
    cli("sweep", file)
    cli("sweep", file, "--set", change).fails_with(change.partition("=")[0], "--overwrite")
    assert cli("sweep", file, "--set", change, "--overwrite").code == 0
    cli("train", "toy.yaml", "--set", change)
    expected = toy.saved_weights("runs/toy")
    torch.testing.assert_close(toy.saved_weights("runs/study/seed=0"), expected, rtol=0, atol=0)


def test_a_trial_continued_by_hand_is_not_one_that_was_planned_longer(cli, runner):
    cli("sweep", sweeps.write())
    assert cli("train", "runs/study/seed=0", "--resume", "--set", "train.epochs=4").code == 0
    cli("sweep", sweeps.write(set={"train.epochs": 4})).fails_with("continued by hand")


def test_new_test_data_is_scored_without_training_again(cli, runner):
    file = sweeps.write()
    cli("sweep", file)
    finished = toy.manifest("runs/study/seed=0")["finished"]
    toy.write_examples("test.tsv", 12, seed=1, flipped=True)
    assert cli("sweep", file).code == 0
    assert [(row["examples"], row["toy_accuracy"]) for row in sweeps.rows()] == [("12", "0.0")]
    assert toy.manifest("runs/study/seed=0")["finished"] == finished
    assert cli("sweep", file, "--test", "train.tsv").code == 0
    scores = {"train": {"examples": 90, "toy_accuracy": 100, "overlapping_examples": 90}}
    assert cli("evaluate", "runs/study/seed=0", "--json").json() == scores
    assert [line["set"] for line in toy.logged("runs/study/seed=0", "test")] == ["train"]
    assert toy.manifest("runs/study/seed=0")["data"]["test.train"]["examples"] == 90
    earlier = sorted(Path("runs/study/seed=0/earlier").glob("*/results.json"))
    sizes = [json.loads(file.read_text())["sets"]["main"]["scores"]["examples"] for file in earlier]
    assert sizes == [7, 12]


def test_a_failed_overwrite_does_not_leave_the_old_score_in_the_table(cli, runner):
    cli("sweep", sweeps.write(variants={"a": {}, "b": {}}))
    file = sweeps.write(variants={"a": {}, "b": {"train.learning_rate": 1e30}})
    assert cli("sweep", file, "--overwrite").code == 1
    assert [row["variant"] for row in sweeps.rows()] == ["a"]
    assert (
        cli(
            "sweep", sweeps.write(variants={"a": {"train.learning_rate": 1e30}}), "--overwrite"
        ).code
        == 1
    )
    assert not list(Path("runs/study").glob("results.*"))


@pytest.mark.parametrize("rates", [[1e-5, 0.05], [0.05, 1e-5]])
def test_keep_best_goes_by_validation_and_not_by_test(cli, runner, rates):
    toy.write_examples("test.tsv", 20, seed=1, flipped=True)
    assert cli("sweep", sweeps.write(grid={"train.learning_rate": rates}, keep="best")).code == 0
    assert sweeps.with_models() == [FAST]
    scores = {row["trial"]: float(row["toy_accuracy"]) for row in sweeps.rows()}
    assert scores[FAST] < scores[SLOW]


def test_trials_validated_on_other_data_do_not_compete(cli, runner):
    cli("sweep", sweeps.write(grid=GRID, folds=2, keep="best"))
    assert sweeps.with_models() == [f"{FAST},fold=1", f"{FAST},fold=2"]


def test_a_run_without_its_model_reports_and_refuses_the_rest(cli, runner):
    file, run = sweeps.write(keep="none"), "runs/study/seed=0"
    assert [cli("sweep", file).code, cli("sweep", file).code, cli("report", run).code] == [0, 0, 0]
    assert (sweeps.with_models(), runner.started) == ([], ["seed=0"])
    cli("evaluate", run).fails_with("was deleted")
    cli("train", run, "--resume").fails_with("was deleted")
    assert (
        cli("train", run, "--overwrite", "--json").json() == cli("evaluate", run, "--json").json()
    )


def test_a_shared_child_is_trained_once(cli, runner):
    toy.parent()
    assert cli("sweep", sweeps.write(config="parent.json", seeds=2)).code == 0
    assert runner.started == ["toy", "seed=0", "seed=1"]
    copies = [toy.manifest(f"runs/study/seed={seed}/model/inner")["finished"] for seed in (0, 1)]
    assert copies == [toy.manifest("runs/toy")["finished"]] * 2


def test_a_retrained_child_is_noticed_after_the_models_are_gone(cli, runner):
    toy.parent()
    file = sweeps.write(config="parent.json", keep="none")
    cli("sweep", file)
    assert not list(Path("runs/study").rglob("*.safetensors"))
    cli("evaluate", "runs/study/seed=0").fails_with("was deleted")
    Path("toy.yaml").write_text(toy.CONFIG.replace("5e-2", "1e-2"))
    assert cli("train", "toy.yaml", "--overwrite").code == 0
    cli("sweep", file).fails_with("train.learning_rate")


def test_folds_are_refused_where_a_child_has_seen_them(cli):
    toy.parent()
    data = {"main": {"class_name": "toy_reader", "source": "train.tsv"}}
    words = {"class_name": "toy_vocabulary", "fit_on": "text", "in": "text", "out": "ids"}
    config = json.loads(Path("parent.json").read_text())
    config["data"]["train"] = data
    config["chainer"]["pipe"].append(words)
    Path("parent.json").write_text(json.dumps(config))
    cli("sweep", sweeps.write(config="parent.json", folds=3)).fails_with("'toy' learns from")


def test_it_is_told_when_the_best_trial_has_lost_its_model(cli, runner):
    cli("sweep", sweeps.write(grid=GRID, keep="best"))
    result = cli("sweep", sweeps.write(grid={"train.learning_rate": [1e-5]}, keep="best"))
    assert f"{SLOW} is now the best" in result.err


def test_a_failed_child_fails_its_trials(cli, runner):
    toy.parent()
    Path("toy.yaml").write_text(toy.CONFIG.replace("5e-2", "1e30"))
    result = cli("sweep", sweeps.write(config="parent.json", seeds=2))
    assert (result.code, runner.started) == (1, ["toy"])
    assert "seed=1: Its part 'toy' failed" in result.err


def test_folds_test_every_example_once(cli, runner):
    assert cli("sweep", sweeps.write(folds=4)).code == 0
    folds = [row for row in sweeps.rows() if row["set"] == "main-fold"]
    assert [row["fold"] for row in folds] == ["1", "2", "3", "4"]
    assert sum(int(row["examples"]) for row in folds) == 90


def test_a_fold_is_not_scored_on_a_changed_file(cli):
    scores = train_model("toy.yaml", {"data.folds": 3, "data.fold": 2}).scores
    assert cli("evaluate", "runs/toy", "--json").json() == scores
    toy.write_examples("train.tsv", 60)
    cli("evaluate", "runs/toy").fails_with("has changed since training")
    assert list(cli("evaluate", "runs/toy", "--test", "test.tsv", "--json").json()) == ["test"]


def test_the_disk_is_estimated_from_the_encoder(cli, runner, encoders, monkeypatch):
    file = sweeps.write(config="demo", seeds=50, set={"ENCODER": encoders["bert"]})
    size = 50 * Path(encoders["bert"], "model.safetensors").stat().st_size / 1e6
    estimate = cli("sweep", file, "--dry-run").err.partition("about ")[2].partition(" MB")[0]
    assert float(estimate) == pytest.approx(size, rel=0.05)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    cli("sweep", file).fails_with("would not fit")
    assert runner.started == []


@given(st.lists(st.text() | st.floats(0, 1), min_size=2, max_size=4, unique_by=label))
def test_every_value_has_a_folder_name_of_its_own(values):
    values = [value for value in values if "_" not in label(value)]  # "a b" and "a_b" are refused
    found = {trial_name({"a/b.c": value, "seed": 0}, ["a/b.c"]) for value in values}
    assert len(found) == len(values)
    assert all(Path(name).name == name and len(name.encode()) < 230 for name in found)


def test_a_sweep_of_a_newer_release_is_refused(cli, runner):
    cli("sweep", sweeps.write())
    index = Path("runs/study/sweep.json")
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format_version": 99}))
    cli("report", "runs/study").fails_with("newer release")


def test_trials_validated_by_another_metric_do_not_compete(cli, runner):
    metric = {"id": "score", "inputs": ["label", "predicted"]}
    for name, rates in (("toy_accuracy", [5e-2]), ("toy_errors", [5e-2, 1e-5])):
        changes = {"train.metrics": [metric | {"name": name}]}
        file = sweeps.write(grid={"train.learning_rate": rates}, set=changes, keep="best")
        assert cli("sweep", file).code == 0
    assert sorted(sweeps.with_models()) == sorted([FAST, SLOW])
