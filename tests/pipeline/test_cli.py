import json
import os
import subprocess
from pathlib import Path

import pytest

import registry
from pipeline import train_model
from tests.support import toy


def test_help_imports_nothing_heavy():
    imported = toy.spawn("--help", launcher=["-X", "importtime"]).communicate()[1]
    assert "pipeline.cli.arguments" in imported
    assert not any(name in imported for name in ("torch", "numpy", "pydantic", "yaml"))


def test_the_users_own_modules_are_not_run():
    Path("components").mkdir()
    for name in ("download.py", "registry.py", "components/__init__.py", "yaml.py"):
        Path(name).write_text("open('ran', 'w'); raise SystemExit(9)")
    assert "the config is valid" in toy.finish(toy.spawn("check", "demo"))
    assert not Path("ran").exists()


def test_results_alone_go_to_standard_output(project, cli):
    result = cli("train", project, "--json")
    assert result.json() == {"main": {"examples": 7, "toy_accuracy": 100}}
    assert "chatter" in result.err
    assert cli("evaluate", project).out.split() == [
        "test",
        "set",
        "main",
        "examples",
        "7",
        "toy_accuracy",
        "100.00",
    ]


def test_evaluate_takes_the_newest_run_and_says_so(project, cli):
    cli("evaluate").fails_with("no finished run")
    for name in ("z", "a"):
        train_model(project, run_dir=f"runs/{name}")
    assert f"newest run, {Path('runs/a')}" in cli("evaluate").err


def test_own_files(project, cli):
    assert cli("train", project, "--train", "train.tsv", "--json").json() == {}
    cli("evaluate", "runs/toy").fails_with("--test FILE")
    assert list(cli("evaluate", "runs/toy", "--test", "test.tsv", "--json").json()) == ["test"]


def test_predict_keeps_the_order_across_chunks(project, cli):
    train_model(project)
    rows = [json.dumps({"id": n, "text": ["bad", "good"][n % 3 == 0]}) for n in range(10)]
    Path("in.jsonl").write_bytes("\r\n\r\n".join(rows).encode("utf-8-sig"))
    expected = "".join(f'{{"predicted": {int(n % 3 == 0)}}}\n' for n in range(10))
    assert cli("predict", project, "--input", "in.jsonl", "--lines", 4).out == expected
    piped = toy.spawn("predict", project, stdin=subprocess.PIPE)
    assert toy.finish(piped, "\n".join(rows)) == expected
    cli("predict", project, "--input", "in.jsonl", "--output", "in.jsonl").fails_with("erase")


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"txt": "a"}', "'text' is missing"), ("{", "not valid JSON"), ('{"text": 5}', "string")],
)
def test_predict_names_a_bad_line_and_keeps_the_earlier_answers(project, cli, line, cause):
    train_model(project)
    Path("in.jsonl").write_text(f'{{"text": "good"}}\n{line}\n')
    result = cli("predict", project, "--input", "in.jsonl")
    assert (result.code, result.out) == (2, '{"predicted": 1}\n')
    assert "in.jsonl, line 2" in result.err
    assert cause in result.err


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_predict_prompts_on_a_terminal(project):
    train_model(project)
    keyboard, terminal = os.openpty()
    process = toy.spawn("predict", project, stdin=terminal)
    os.write(keyboard, b"good\n\nbad\n\x04")
    out, err = process.communicate(timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert [json.loads(line)["predicted"] for line in out.splitlines()] == [1, 1, 0]
    assert "text> " in err


def test_every_built_in_component_has_a_reference_page(cli):
    names = [n for n in registry.names() if registry.get(n).__module__.startswith("components.")]
    assert len(names) == 126
    listing = cli("components").out
    for name in names:
        assert name in listing
        assert "\n    \n" not in cli("components", name).out, "a parameter lacks its description"
    assert "max_length: int (384)" in cli("components", "qa_windows").out
    cli("components", "qa_window").fails_with("Did you mean 'qa_windows'")


def test_unknown_targets_and_broken_imports(project, cli):
    cli("train", "dmeo").fails_with("Did you mean 'demo'")
    cli("train", "toi.yaml").fails_with("Did you mean 'toy.yaml'")
    cli("evaluate", ".").fails_with("holds no run")
    Path("toy_parts.py").write_text("\nimport not_installed")
    cli("check", project).fails_with("toy_parts.py, line 2", "not_installed")
