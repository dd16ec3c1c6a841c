"""The examples in the docs, run as they are written."""

import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import jsonschema
import openpyxl
import pytest
import uvicorn

import registry
from pipeline import ROOT, build_model, train_model
from pipeline.cli.reference import reference_page
from pipeline.config.extending import SHIPPED, shipped_configs
from pipeline.config.json_schema import config_schema
from pipeline.config.overrides import Overrides
from pipeline.config.parsing import read_file
from pipeline.config.sections import MetricKeys, SetKeys, StepKeys, TrainSettings
from pipeline.config.signatures import parameters
from pipeline.config.tree import plain
from pipeline.runs.targets import load_config
from pipeline.studies.folder import Layout
from pipeline.studies.sweep_file import SweepKeys, load_sweep
from tests.support import toy
from tests.support.docs import blocks, page
from tests.support.server import ask


def test_the_example_configs_are_valid():
    examples = blocks("configs.md", "yaml")
    assert len(examples) == 7
    for text in examples:
        name = text.partition("\n")[0].removeprefix("# ")
        Path(name).write_text(text)
        assert load_config(name).steps


def test_the_python_example_prints_what_its_page_shows(capsys):
    subprocess.run(["bash", "-e", "-c", blocks("tutorial.md", "bash")[0]], check=True)
    exec("".join(blocks("python.md", "python")), {})
    assert f"```\n{capsys.readouterr().out}```" in page("python.md")
    assert list(Path("out").iterdir())


def test_the_example_sweep_and_filter_are_valid():
    Path("example.yaml").write_text(blocks("studies.md", "yaml")[0])
    assert len(load_sweep("example.yaml", Overrides()).trials) == 21
    Path("example.yaml").write_text(blocks("encoders.md", "yaml")[0])
    assert (
        load_config("example.yaml").model_step.part.settings["encoder"].name == "filtered_encoder"
    )


def test_every_link_leads_somewhere():
    for source in [Path(ROOT, "README.md"), *Path(ROOT, "docs").glob("*.md")]:
        for path, anchor in re.findall(
            r"\]\(([\w./-]+)(?:#([\w-]+))?\)", source.read_text("utf-8")
        ):
            assert (source.parent / path).exists(), (source.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (source.parent / path).read_text("utf-8"), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]


def test_the_example_task_learns(encoders):
    Path("polarity.py").write_text(blocks("extending.md", "python")[2])
    Path("polarity.yaml").write_text(blocks("extending.md", "yaml")[2])
    for name, numbers in (("train.tsv", range(60)), ("test.tsv", range(60, 66))):
        Path(name).write_text("".join(f"{n % 2}\t{['key', 'fair'][n % 2]} {n}\n" for n in numbers))
    settings = {"ENCODER": encoders["bert"], "train.learning_rate": 5e-3}
    assert train_model("polarity.yaml", settings).scores["reviews"]["polarity_accuracy"] == 100
    assert build_model("runs/polarity")(["fair 1", "key 2"]) == [1, 0]


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("training.md", TrainSettings),
        ("data.md", SetKeys),
        ("configs.md", StepKeys),
        ("configs.md", MetricKeys),
        ("studies.md", SweepKeys),
        ("reports.md", Layout),
    ],
)
def test_every_key_of_the_engine_is_documented(name, section):
    assert [key for key in parameters(section) if f"`{key}`" not in page(name)] == []


def test_the_generated_files_are_current_and_the_schema_takes_every_shipped_config():
    names = [n for n in registry.names() if registry.get(n).__module__.startswith("components.")]
    schema = json.loads((SHIPPED / "schema/config.json").read_bytes())
    assert page("reference.md") == reference_page(names) + "\n", "run `make generated`"
    assert schema == json.loads(json.dumps(config_schema(names))), "run `make generated`"
    validator = jsonschema.Draft7Validator(schema)
    for path in shipped_configs().values():
        validator.validate(plain(read_file(path)))
    nested = {"class_name": "tagger", "featurizer": {"class_name": "lstm", "unitz": 3}}
    for mistake in ({"data": 3}, {"train": {"epochs": "many"}}, {"chainer": {"pipe": [nested]}}):
        assert not validator.is_valid(mistake)


def test_the_tutorial_runs_from_its_first_command_to_a_request():
    *commands, serve = blocks("tutorial.md", "bash")
    environment = os.environ | {"PYTHONPATH": ROOT}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    script = ["bash", "-e", "-c", "\n".join(commands)]
    done = subprocess.run(script, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["predicted"] == "delivery"
    sheet = openpyxl.load_workbook("labelled.xlsx").active
    assert [row[:3] for row in sheet.values][1] == ("007", "Where is my card?", "delivery")
    server = toy.spawn(*serve.split()[3:], "--port", "0")
    try:
        port = urlsplit(server.stdout.readline()).port
        body = re.search(r"curl .* -d '(.*)'", page("tutorial.md"))[1].encode()
        assert ask(port, body)[1]["predicted"] == ["delivery", "billing"]
    finally:
        server.terminate()
        server.communicate()


def test_the_readmes_commands_on_a_tiny_encoder(encoders, cli, monkeypatch):
    readme = Path(ROOT, "README.md").read_text("utf-8")
    lines = (
        Path(ROOT, "Makefile").read_text().partition("\ndemo:")[2].partition("\n\n")[0]
        + readme.partition("## Limits")[0]
    )
    commands = [shlex.split(line, comments=True) for line in re.findall(r"-m pipeline (.*)", lines)]
    assert len(commands) == 10
    shutil.copytree(SHIPPED, "configs")
    shutil.copy("configs/demo/en-train.jsonl", "mine.jsonl")
    shutil.copy("configs/demo/en-test.jsonl", "held_back.jsonl")
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_, **__: None)
    for verb, *arguments in commands:
        if verb in ("train", "sweep") or arguments[0] == "demo":
            arguments += ["--set", f"ENCODER={encoders['bert']}", "--set", "train.max_steps=2"]
        if verb == "train" and arguments[0].endswith(".json"):  # in place of its downloads
            for split, name in itertools.product(("train", "test"), ("en", "ru")):
                arguments += [f"--{split}", f"{name}=configs/demo/{name}-{split}.jsonl"]
        if verb == "predict" and "--input" not in arguments:
            arguments += ["--input", "configs/demo/questions.jsonl"]
        result = cli(verb, *arguments, *["--port", "0"] * (verb == "serve"))
        assert result.code == 0, (verb, result.err)


def test_the_config_for_deeppavlovs_users():
    json.loads(blocks("deeppavlov.md", "json")[0])
    Path("ours.yaml").write_text(blocks("deeppavlov.md", "yaml")[0])
    assert len(load_config("ours.yaml").steps) == 2
