"""The examples in the docs, run as they are written."""

import re
from pathlib import Path

import pytest

from pipeline import ROOT, build_model, train_model
from pipeline.config.loading import load_config
from pipeline.config.overrides import Overrides
from pipeline.config.sections import MetricKeys, SetKeys, StepKeys, TrainSettings
from pipeline.config.signatures import parameters
from pipeline.studies.folder import Layout
from pipeline.studies.sweep_file import SweepKeys, load_sweep
from tests.support.docs import blocks, page


def test_the_example_configs_are_valid():
    examples = blocks("configs.md", "yaml")
    assert len(examples) == 2
    for text in examples:
        Path("example.yaml").write_text(text)
        assert load_config("example.yaml").model_step.id == "reader"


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
    Path("polarity.py").write_text(blocks("components.md", "python")[0])
    Path("polarity.yaml").write_text(blocks("components.md", "yaml")[0])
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
