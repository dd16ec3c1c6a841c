"""No command costs a user a file, or hours of training."""

import json
import os
import shutil
from pathlib import Path

import pytest

from pipeline import train_model
from pipeline.runs.folder import Run
from tests.support import language, sweeps, toy
from tests.support.language import write


def test_predict_replaces_its_output_only_on_success(project, cli):
    train_model(project)
    write("out.jsonl", "earlier answers")
    write("in.jsonl", '{"text": "good"}\nnot JSON\n')
    command = ["predict", project, "--input", "in.jsonl", "--output", "out.jsonl"]
    cli(*command).fails_with("line 2")
    assert Path("out.jsonl").read_text() == "earlier answers"
    write("in.jsonl", '{"text": "good"}\n')
    assert cli(*command).code == 0
    assert json.loads(Path("out.jsonl").read_text()) == {"predicted": 1}
    assert not list(Path().glob(".*.partial"))


@pytest.mark.parametrize(
    "name", ["train.tsv", "link.tsv", "toy.yaml", "toy_parts.py", "runs/toy/manifest.json"]
)
def test_predict_never_writes_over_what_the_run_is_made_of(project, cli, name):
    train_model(project)
    Path("link.tsv").symlink_to("train.tsv")
    before, lines = Path(name).read_bytes(), write("in.jsonl", '{"text": "good"}')
    for target in (project, "runs/toy"):
        cli("predict", target, "--input", lines, "--output", name).fails_with("Write to another")
    assert Path(name).read_bytes() == before


def test_a_report_replaces_only_what_a_report_wrote(project, cli, runner):
    assert cli("sweep", sweeps.write(grid=sweeps.GRID)).code == 0
    write("paper/results.tex", "my own table")
    cli("report", "study", "--output", "paper").fails_with("results.tex", "nothing was replaced")
    assert [path.read_text() for path in Path("paper").iterdir()] == ["my own table"]
    Path("paper/results.tex").unlink()
    assert cli("report", "study", "--output", "paper").code == 0
    assert cli("report", "study", "--output", "paper", "--sets", "valid.main").code == 0
    write("paper/results.md", "edited by hand")
    cli("report", "study", "--output", "paper").fails_with("results.md")


def test_keep_best_never_chooses_between_scores_that_cannot_be_compared(cli, runner):
    write("text.txt", language.text(120) + "".join(f"редкое{n} слово .\n" * 2 for n in range(9)))
    grid = {"chainer.vocabulary.min_count": [1, 3], "chainer.model.order": [2, 3]}
    study = sweeps.write(config="lm_ngram", grid=grid, keep="best")
    assert cli("sweep", study, "--train", "text.txt").code == 0
    kept = [
        Run(Path("runs/study", name)).manifest.training_settings for name in sweeps.with_models()
    ]
    assert sorted(recipe["chainer.vocabulary.min_count"] for recipe in kept) == [1, 3]


def test_a_closed_log_loses_no_training(project):
    reading, writing = os.pipe()
    os.close(reading)
    process = toy.spawn("train", project, stdout=writing, stderr=writing)
    os.close(writing)
    assert process.wait(timeout=240) == 0
    assert Run(Path("runs/toy")).results_file.exists()


def test_documents_in_the_working_folder_can_be_indexed_twice(cli):
    write("notes.txt", "The key is brass.")
    config = write(
        ".search.yaml",
        """
        data: {train: {documents: {class_name: document_reader, source: .}}, holdout: 0}
        chainer:
          in: [question]
          pipe:
            - {class_name: passage_splitter, in: [document, text], out: [cut]}
            - {class_name: bm25, fit_on: [cut], in: [question], out: [hits]}
          out: [hits]
        """,
    )
    for options in ([], ["--resume"], ["--overwrite"]):
        result = cli("train", config, "--run-dir", "runs/search", "--train", ".", *options)
        assert (result.code, ": 1 examples" in result.err) == (0, True), result.err


def test_a_test_sentence_that_is_too_long_is_named_before_training(cli):
    long = "".join(f"{n}\tw\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_\n" for n in range(1, 1002))
    write("train.conllu", language.conllu(5))
    write("test.conllu", f"{language.conllu(2, seed=1)}# sent_id = endless\n{long}")
    result = cli("train", "parser", "--train", "train.conllu", "--test", "test.conllu")
    result.fails_with("test.conllu, example endless")
    assert not toy.logged("runs/parser", "train")


@pytest.mark.parametrize("config", ["toy.yaml", "classify_tfidf", "classify_transformer"])
def test_any_file_that_is_cut_in_half_is_named(config, project, cli, encoders):
    table, options = write("table.csv", language.table(12)), []
    if config != "toy.yaml":
        options = ["--train", table, "--test", table]
    if config == "classify_transformer":
        options += toy.set_options({"ENCODER": encoders["bert"], "train.max_steps": 1})
    assert cli("train", config, "--run-dir", "whole", *options).code == 0
    files = [path for path in Path("whole").rglob("[!.]*") if path.is_file()]
    for file in files:
        shutil.rmtree("cut", ignore_errors=True)
        shutil.copytree("whole", "cut")
        content = file.read_bytes()
        Path("cut", *file.parts[1:]).write_bytes(content[: len(content) // 2])
        is_record = file.name in ("results.json", "metrics.jsonl")
        cli("report" if is_record else "evaluate", "cut").fails_with(file.name)


@pytest.mark.parametrize("renames", range(3))
def test_an_export_that_was_killed_can_be_repeated(renames, cli, monkeypatch):
    write("text.txt", language.text(50))
    train_model("vectors", {"data.train.corpus.source": "text.txt", "chainer.vectors.size": 4})
    rename, allowed = Path.rename, iter(range(renames))

    def kill(path, target):
        if next(allowed, None) is None:
            shutil.copytree("out", "as_killed")
            raise SystemExit
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "rename", kill)
        cli("export", "runs/vectors", "out")
    assert cli("export", "runs/vectors", "as_killed").code == 0
    names = {path.name for path in Path("as_killed").iterdir()}
    assert names == {"README.md", "vectors.bin", "vectors.txt"}


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_a_users_file_in_the_working_subfolder_is_kept(project, cli, options):
    train_model(project)
    notes = write("runs/toy/in-progress/notes.txt", "mine")
    assert cli("train", project, *options).code == (0 if options else 2)
    assert notes.read_text() == "mine"
