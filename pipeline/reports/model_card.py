"""The model card that `export` writes. It names no path of the machine that trained."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import download
from pipeline import __version__
from pipeline.config.specs import Config, Part
from pipeline.contracts.folders import enclosing_run
from pipeline.evaluation.formatting import number
from pipeline.evaluation.results import read_results
from pipeline.reports.formats import Table, as_markdown
from pipeline.runs.folder import Run

_SETTINGS = ("epochs", "max_steps", "batch_size", "learning_rate", "head_learning_rate", "seed")


def model_card(config: Config, run: Run | None, loaded: Mapping[str, Any]) -> str:
    """Markdown: where the model comes from, what it learned from, and how it scored.

    `loaded` is the provenance of its steps, for a model that has no run.
    """
    manifest, results = (run.manifest, read_results(run)) if run else (None, None)
    steps = [[step.id, step.part.name, _settings(step.part)] for step in config.steps if step.part]
    origins = [
        [key, _short(facts["name"]), facts.get("revision") or "-"]
        for key, facts in (manifest.models if manifest else loaded).items()
        if "name" in facts
    ]
    data = [
        [label, _short(summary.source), f"{summary.examples:,} of {summary.available:,}"]
        for label, summary in (manifest.data.items() if manifest else ())
    ]
    values = (
        (key, getattr(config.train, key))
        for key in _SETTINGS
        if manifest and manifest.progress.step
    )
    scores = [
        [name, metric, number(result.scores[metric])]
        for name, result in (results.sets.items() if results else ())
        for metric in result.metrics
    ]
    overlap = "Training and test data overlap." if results and results.leaks else ""
    sections = {
        "Steps": Table(["step", "component", "settings"], steps, 3, "Only the weights are here."),
        "Starts from": Table(["part", "model", "revision"], origins, 3, "Its licence applies."),
        "Data": Table(["set", "source", "examples"], data, 2),
        "Training": Table(
            ["", ""], [[key, str(value)] for key, value in values if value is not None]
        ),
        "Test scores": Table(["set", "metric", "score"], scores, 2, overlap),
    }
    parts = [
        f"## {title}\n\n{as_markdown(table)}" for title, table in sections.items() if table.rows
    ]
    return "\n".join([f"# Model card\n\nExported by transfer-pipeline {__version__}.\n", *parts])


def _settings(part: Part) -> str:
    plain = ((key, value) for key, value in part.settings.items() if isinstance(value, int | float))
    return ", ".join(f"{key} {value}" for key, value in plain)


def _short(source: str) -> str:
    is_path = Path(source).is_absolute() and not download.is_reference(source)
    return (enclosing_run(Path(source)) or Path(source)).name if is_path else source
