import json
import shutil
from importlib import metadata
from pathlib import Path

import pytest
import torch

from pipeline import UserError, build_model, evaluate_model, train_model
from pipeline.runs.folder import Run
from tests.support import toy


def test_a_run_folder(project):
    run = train_model(project).run_dir
    files = {path.relative_to(run).as_posix() for path in run.rglob("[!.]*") if path.is_file()}
    assert files == {
        "config.json",
        "groups.bin",
        "manifest.json",
        "metrics.jsonl",
        "results.json",
        "imports/toy_parts.py",
        "model/vocabulary/words.json",
        "model/model/weights.safetensors",
        "model/model/featurizer/weights.safetensors",
        "model/model/head/weights.safetensors",
    }
    manifest = toy.manifest(run)
    assert (manifest["format_version"], manifest["seed"]) == (2, 0)
    assert manifest["versions"]["torch"] == metadata.version("torch")
    assert len(manifest["data"]["train.main"]["sha256"]) == 64
    assert [line["step"] for line in toy.logged(run, "valid")] == [11, 22, 33]


def test_a_moved_run_needs_nothing_it_was_made_from(project):
    train_model(project)
    shutil.move("runs/toy", "elsewhere")
    for name in ("toy.yaml", "toy_parts.py", "train.tsv", "test.tsv"):
        Path(name).unlink()
    assert build_model("elsewhere")(["good", "bad"]) == [1, 0]


def test_the_resolved_config_trains_the_same_model(project):
    train_model(project, toy.NOISE)
    train_model("runs/toy/config.json", run_dir="again")
    torch.testing.assert_close(
        toy.saved_weights("again"), toy.saved_weights("runs/toy"), atol=0, rtol=0
    )


@pytest.mark.parametrize("verb", ["evaluate", "predict"])
def test_an_untrained_config_is_refused(project, cli, verb):
    cli(verb, project).fails_with("has not been trained", "python -m pipeline train")
    cli(verb, project, "--set", "data.train=null").fails_with("never been trained")


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("5e-2", "1e-3", "train.learning_rate: 0.05 in the run, 0.001 now"),
        ("SIZE: 8", "SIZE: 4", "chainer.model.featurizer.size"),
        ("toy_split,", "toy_split, lower: false,", "chainer.split.lower"),
        ("train.tsv", "test.tsv", "data.train.main.source"),
        ("holdout: 0.1", "holdout: 0.2", "data.holdout"),
    ],
)
def test_an_edited_config_no_longer_stands_for_its_run(project, cli, old, new, key):
    train_model(project)
    project.write_text(toy.CONFIG.replace(old, new))
    cli("evaluate", project).fails_with(key)
    cli("train", project, "--resume").fails_with(key)
    assert cli("evaluate", "runs/toy", "--json").json()["main"]["examples"] == 7


@pytest.mark.parametrize(("file", "line"), [("train.tsv", "g\tgood\t1\n"), ("toy_parts.py", "#\n")])
def test_edited_data_or_code_is_noticed(project, cli, file, line):
    train_model(project)
    Path(file).write_text(Path(file).read_text() + line)
    cli("evaluate", project).fails_with("contents have changed")
    cli("train", project, "--resume").fails_with("contents have changed")
    assert list(cli("evaluate", "runs/toy", "--test", "test.tsv", "--json").json()) == ["test"]


def test_other_code_under_another_name_is_noticed(project, cli):
    train_model(project)
    Path("v2.py").write_text(Path("toy_parts.py").read_text() + "# changed")
    cli("evaluate", project, "--set", "imports=v2.py").fails_with("imports.v2.py")


def test_a_file_that_a_step_names_is_part_of_training(project, cli):
    Path("calls.txt").touch()  # the step appends to it
    train_model(project, {"chainer.split.log": "calls.txt"})
    result = cli("evaluate", project, "--set", "chainer.split.log=calls.txt")
    result.fails_with("chainer.split.log: its contents have changed")


def test_what_training_did_not_use_may_change(project):
    train_model(project)
    shutil.move("train.tsv", "moved.tsv")
    changes = {
        "data.train.main.source": "moved.tsv",
        "data.test.main.limit": 3,
        "train.metrics.toy_accuracy.name": "toy_errors",
    }
    assert evaluate_model(project, changes) == {"main": {"examples": 3, "toy_errors": 0}}
    assert evaluate_model("runs/toy", {"train.precision": "bf16"})["main"]["toy_accuracy"] == 100
    with pytest.raises(UserError, match=r"train\.epochs"):
        evaluate_model("runs/toy", {"train.epochs": 9})


def test_a_run_is_replaced_only_when_asked(project, cli):
    train_model(project)
    Path("runs/toy/notes.txt").write_text("mine")
    cli("train", project).fails_with("--resume", "--overwrite")
    assert cli("train", project, "--overwrite", "--set", "SIZE=4").code == 0
    assert toy.saved_weights("runs/toy")["head.linear.weight"].shape == (2, 4)
    assert len(toy.logged("runs/toy", "test")) == 1
    assert Path("runs/toy/notes.txt").read_text() == "mine"
    assert not Path("runs/toy/in-progress").exists()


def test_overwrite_leaves_alone_a_folder_that_is_no_run(project, cli):
    Path("thesis/model").mkdir(parents=True)
    Path("thesis/manifest.json").write_text('{"name": "a web app"}')
    cli("train", project, "--run-dir", "thesis", "--overwrite").fails_with("not a run")
    assert sorted(path.name for path in Path("thesis").iterdir()) == ["manifest.json", "model"]


def test_a_failed_overwrite_keeps_the_old_model(project, cli):
    scores = train_model(project).scores
    cli("train", project, "--overwrite", "--set", "train.learning_rate=1e30").fails_with("diverged")
    assert evaluate_model(project) == scores


@pytest.mark.parametrize("renames", range(5))
def test_a_crash_while_swapping_runs_is_completed_later(project, monkeypatch, renames):
    train_model(project)
    rename, allowed = Path.rename, iter(range(renames))

    def crash(path, target):
        if next(allowed, None) is None:
            raise SystemExit
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "rename", crash)
        train_model(project, {"SIZE": 4}, overwrite=True)
    assert build_model("runs/toy")(["good"]) == [1]
    assert toy.saved_weights("runs/toy")["head.linear.weight"].shape == (2, 4)


def test_a_failed_start_does_not_block_the_next(project, cli):
    cli("train", project, "--test", "main=absent.tsv").fails_with("absent.tsv does not exist")
    assert cli("train", project).code == 0


def test_one_writer_at_a_time(project):
    with Run(Path("runs/toy")).locked():
        process = toy.spawn("train", project, "--overwrite")
        assert "Another process is writing" in process.communicate(timeout=120)[1]
    assert process.returncode == 2


def test_a_run_from_a_newer_release(project, cli):
    train_model(project)
    newer = toy.manifest("runs/toy") | {"format_version": 99}
    Path("runs/toy/manifest.json").write_text(json.dumps(newer))
    cli("evaluate", "runs/toy").fails_with("newer release")


PARTS = """
from pathlib import Path
from pipeline import register

@register("shout")
def shout(text: list[str]) -> list[str]:
    return [line.upper() for line in text]

@register("censor")
def censor(text: list[str]) -> list[str]:
    return [line.replace("good", "") for line in text]

@register("filtered_reader")
class FilteredReader(ToyReader):
    def __init__(self, lists: list[Path]):
        pass
"""


@pytest.fixture
def more_parts(project):
    with Path("toy_parts.py").open("a") as file:
        file.write(PARTS)


def test_steps_in_another_order_are_another_model(more_parts, cli):
    def write(*names):
        steps = "".join(f"    - {{class_name: {n}, in: [text], out: [text]}}\n" for n in names)
        Path("toy.yaml").write_text(toy.CONFIG.replace("  pipe:\n", f"  pipe:\n{steps}"))

    write("shout", "censor")
    assert cli("train", "toy.yaml").code == 0
    write("censor", "shout")
    cli("evaluate", "toy.yaml").fails_with("chainer.pipe")


def test_a_readers_own_files_may_move_and_may_not_change(more_parts, cli):
    def options(name):
        reader = {"class_name": "filtered_reader", "source": "train.tsv", "lists": [name]}
        return toy.set_options({"data.train.main": reader})

    Path("a.txt").write_text("one")
    assert cli("train", "toy.yaml", *options("a.txt")).code == 0
    Path("b.txt").write_text("one")
    assert cli("evaluate", "toy.yaml", *options("b.txt")).code == 0
    Path("a.txt").write_text("two")
    cli("evaluate", "toy.yaml", *options("a.txt")).fails_with("lists.0: its contents have changed")


def test_a_child_that_trained_longer_is_another_child(project, cli):
    toy.parent()
    assert cli("train", "parent.json").code == 0
    Path("toy.yaml").write_text(toy.CONFIG.replace("epochs: 3", "epochs: 4"))
    assert cli("train", "toy.yaml", "--resume").code == 0
    cli("train", "parent.json", "--resume").fails_with("chainer.inner -> train.epochs")


def test_a_continued_run_keeps_its_own_copy_of_a_child(project, cli):
    shutil.copy(project, "child.yaml")
    child = "  pipe:\n    - {id: child, config_path: child.yaml, in: [text], out: [theirs]}\n"
    project.write_text(toy.CONFIG.replace("  pipe:\n", child))
    train_model(project)
    before = Run(Path("runs/toy/model/child")).manifest.finished_at
    shutil.rmtree("runs/child")
    train_model(project, {"train.epochs": 4}, resume=True)
    assert Run(Path("runs/toy/model/child")).manifest.finished_at == before
    assert not Path("runs/child").exists()


def test_a_parameter_that_a_later_release_added_is_no_change(project, cli):
    scores, run = train_model(project).scores, Run(Path("runs/toy"))
    added = ("train.clip_norm", "chainer.model.word_dropout", "data.train.main.weight")
    recipe = run.manifest.training_settings
    assert [recipe.pop(key) for key in added] == [1, 0, 1]
    run.update_manifest(training_settings=recipe)
    assert evaluate_model(project) == scores
    cli("evaluate", project, "--set", "train.clip_norm=2").fails_with("train.clip_norm")


def test_evaluate_tells_of_examples_that_were_trained_on(project, cli):
    train_model(project)
    assert "too high" not in cli("evaluate").err
    assert "81 examples of test.train. Its scores" in cli("evaluate", "--test", "train.tsv").err
