import html
import os
import re
import statistics
from pathlib import Path

import pytest
from accelerate import Accelerator
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Marked, train_model
from pipeline.evaluation.formatting import number
from pipeline.reports.page import _segments
from tests.support import sweeps, toy
from tests.support.sweeps import GRID

pytestmark = pytest.mark.usefixtures("project")
ERRORS = {"name": "toy_errors", "inputs": ["label", "predicted"]}
ACCURACY = {"name": "toy_accuracy", "inputs": ["label", "predicted"]}


def markdown_rows():
    lines = Path("runs/study/results.md").read_text().splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("|")]


def test_cells_hold_the_mean_and_spread_of_the_csv_and_the_best_is_marked(cli, runner):
    cli("sweep", sweeps.write(grid=GRID, seeds=3, set={"train.metrics": [ACCURACY, ERRORS]}))
    slow = [float(row["toy_accuracy"]) for row in sweeps.rows()[:3]]
    header, _, first, second = markdown_rows()
    assert header == ["train.learning_rate", "main toy_accuracy", "main toy_errors", "steps"]
    assert first[:2] == ["1e-05", f"{statistics.mean(slow):.2f} ± {statistics.stdev(slow):.2f}"]
    assert second == ["0.05", "**100.00 ± 0.00**", "**0.00 ± 0.00**", "33"]
    assert r"\textbf{100.00 $\pm$ 0.00}" in Path("runs/study/results.tex").read_text()
    row = sweeps.rows()[0]
    assert float(row["toy_accuracy_low"]) < slow[0] < float(row["toy_accuracy_high"])
    plot = Path("runs/study/plots/main.toy_accuracy.by.train.learning_rate.png")
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "<svg" in plot.with_suffix(".svg").read_text()
    page = Path("runs/study/report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_validation_sets_are_shown_at_the_kept_step_when_named_or_alone(cli, runner):
    toy.write_examples("flipped.tsv", 30, seed=2, flipped=True)  # so the last step is not the best
    valid = {"own": {"class_name": "toy_reader", "source": "flipped.tsv"}}
    early = {"data.valid": valid, "train.patience": 5, "train.validate_every": 1}
    assert "valid" not in cli("sweep", sweeps.write(grid=GRID, set=early)).out.lower()
    printed = cli("report", "study", "--sets", "valid.own,main").out
    assert "Test and validation scores" in printed
    header, _, _, fast = markdown_rows()
    lines = toy.logged("runs/study/learning_rate=0.05,seed=0", "valid")
    seen = [line["toy_accuracy"] for line in lines]
    assert header[1:3] == ["valid.own toy_accuracy", "main toy_accuracy"]
    assert fast[1].strip("*") == number(max(seen)) != number(seen[-1])
    cli("report", "study", "--sets", "valid.on").fails_with("'valid.own'?")
    alone = {"set": {"data.test": None}, "report": {"sets": ["valid.main"]}}
    for name, keys in (("named", alone), ("bare", alone | {"report": {}})):
        assert "Validation scores." in cli("sweep", sweeps.write(name, grid=GRID, **keys)).out
        assert {row["set"] for row in sweeps.rows(f"runs/{name}")} == {"valid.main"}


def test_a_key_left_out_of_the_layout_is_never_averaged_over(cli, runner):
    cli("sweep", sweeps.write(grid=GRID | {"SIZE": [4, 8]}))
    assert cli("report", "study", "--columns", "SIZE").code == 0
    header, _, *rows = markdown_rows()
    assert header[:3] == [
        "train.learning_rate",
        "SIZE=4 main toy_accuracy",
        "SIZE=8 main toy_accuracy",
    ]
    assert [row[0] for row in rows] == ["1e-05", "0.05"]
    cli("report", "study", "--metrics", "toy_acuracy").fails_with("'toy_accuracy'?")


def test_a_wide_sweep_gets_a_table_for_each_metric_and_a_panel_for_each_column(cli, runner):
    grid = {"SIZE": [4, 5, 6, 7, 8], "train.learning_rate": [1e-5, 0.05], "train.max_steps": [1]}
    layout = {
        "columns": ["SIZE"],
        "metrics": ["toy_accuracy", "toy_errors"],
        "x": "train.max_steps",
    }
    cli("sweep", sweeps.write(grid=grid, set={"train.metrics": [ACCURACY, ERRORS]}, report=layout))
    rows = markdown_rows()
    assert rows[0][2:] == rows[4][2:] == [f"SIZE={size}" for size in grid["SIZE"]]
    for metric, table in (("toy_accuracy", rows[2:4]), ("toy_errors", rows[6:])):
        assert f"### {metric} on main\n\n| train" in Path("runs/study/results.md").read_text()
        shown = [float(row[at].strip("*")) for at in range(2, 7) for row in table]
        assert shown == pytest.approx([float(row[metric]) for row in sweeps.rows()], abs=0.01)
    plot = Path("runs/study/plots/main.toy_errors.by.train.max_steps.svg").read_text()
    assert plot.count('id="axes_') == 5


def test_a_baseline_that_lacks_a_columns_key_competes_in_each_column(cli, runner):
    variants = {"slow": {"train.learning_rate": 1e-5}, "fixed": {"SIZE": 8}}
    cli("sweep", sweeps.write(grid={"SIZE": [4, 6]}, variants=variants, report={"columns": "SIZE"}))
    header, _, _, fixed = markdown_rows()
    assert header[1:3] == ["SIZE=4 main toy_accuracy", "SIZE=6 main toy_accuracy"]
    assert fixed[:3] == ["fixed", "**100.00**", "**100.00**"]


def test_scores_on_different_examples_do_not_compete(cli, runner):
    cli("sweep", sweeps.write(grid={"data.test.main.limit": [3, 7]}))
    assert "**" not in Path("runs/study/results.md").read_text()
    assert "differ in their examples" in Path("runs/study/results.md").read_text()


def test_a_trial_scored_anew_by_hand_is_left_out_and_its_cell_says_so(cli, runner):
    cli("sweep", sweeps.write(seeds=3))
    assert cli("train", "runs/study/seed=1", "--resume", "--test", "main=train.tsv").code == 0
    printed = cli("report", "runs/study").out
    assert "(2 of 3)" in printed
    assert "1 of 3 trials have not finished" in printed


def test_a_leak_is_stated_with_the_numbers(cli, runner):
    printed = cli("sweep", sweeps.write(), "--test", "train.tsv").out
    pages = [Path("runs/study", name).read_text() for name in ("results.md", "report.html")]
    for text in (printed, cli("report", "runs/study/seed=0").out, *pages):
        assert "Warning: 81 of the 90 examples of test.train share" in text


def test_names_stay_text_in_every_format(cli, runner):
    variants = {"=1+1": {}, "<script>a|b</script>": {}, r"$\frac 5% & _x": {}}
    assert cli("sweep", sweeps.write(variants=variants, grid={"SIZE": [4]})).code == 0
    assert [row["variant"] for row in sweeps.rows()] == ["'=1+1", *list(variants)[1:]]
    assert "<script" not in Path("runs/study/report.html").read_text()
    assert markdown_rows()[3][0] == r"&lt;script>a\|b&lt;/script>"
    assert r"\$\textbackslash{}frac 5\% \& \_x &" in Path("runs/study/results.tex").read_text()


def test_two_runs_are_compared_on_the_same_examples_only(cli):
    toy.write_examples("test.tsv", 120, seed=1)
    train_model("toy.yaml")
    slow = train_model("toy.yaml", {"train.learning_rate": 1e-5}, run_dir="slow").scores
    row = (
        cli("report", "runs/toy", "--against", "slow").out.split("\n\n")[2].splitlines()[1].split()
    )
    assert float(row[4]) == pytest.approx(100 - slow["main"]["toy_accuracy"], abs=0.01)
    assert 0 < float(row[5]) < float(row[4]) < float(row[7])
    assert float(row[-1]) < 0.01
    assert "-8.81 to 8.81  1\n" in cli("report", "slow", "--against", "slow").out  # 40 groups
    train_model("toy.yaml", {"data.test.main.limit": 100}, run_dir="fewer")
    cli("report", "slow", "--against", "fewer").fails_with("on the same examples")
    other = [{"name": "toy_errors", "id": "toy_accuracy", "inputs": ["label", "predicted"]}]
    train_model("toy.yaml", {"train.metrics": other}, run_dir="other")
    cli("report", "slow", "--against", "other").fails_with("one metric, set alike")


def test_a_run_shows_its_errors_and_no_right_answer(cli):
    Path("test.tsv").write_text("a\tgood <b>fine</b>\t0\nb\tbad poor\t0\n")
    train_model("toy.yaml")
    Path("test.tsv").unlink()  # a report needs neither data nor code
    Path("runs/toy/imports/toy_parts.py").unlink()
    assert cli("report", "runs/toy", "--output", "out").code == 0
    page = Path("out/report.html").read_text()
    assert html.escape("good <b>fine</b>") in page
    assert "bad poor" not in page


def test_what_is_not_a_finished_run_is_refused(cli):
    cli("report", "toy.yaml").fails_with("no run and no sweep", "runs/toy")
    cli("train", "toy.yaml", "--set", "train.learning_rate=1e30")
    cli("report", "runs/toy").fails_with("no results yet")


SPANS = st.lists(st.lists(st.integers(0, 12), min_size=2, max_size=2).map(sorted), max_size=3)


@given(SPANS, SPANS)
def test_marks_cover_exactly_their_spans(gold, predicted):
    pieces = list(_segments(Marked("abcdefghijkl", gold, predicted)))
    assert "".join(text for text, _ in pieces) == "abcdefghijkl"
    kinds = [kind for text, kind in pieces for _ in text]
    for name, spans in (("gold", gold), ("predicted", predicted)):
        assert {i for i, kind in enumerate(kinds) if name in kind} == {
            i for start, end in spans for i in range(start, end)
        }


def test_tensorboard_gets_what_the_metrics_file_has(cli):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    train_model("toy.yaml", {"train.trackers": "tensorboard"})
    [file] = {
        path.parent for path in Path("runs/toy/trackers").rglob("events*") if len(path.parts) == 6
    }
    board = events.EventAccumulator(str(file)).Reload()
    for tag in ("train/loss", "valid/main/toy_accuracy", "test/main/toy_accuracy"):
        split, *_, name = tag.split("/")
        expected = {line["step"]: line[name] for line in toy.logged("runs/toy", split)}
        assert {event.step: event.value for event in board.Scalars(tag)} == pytest.approx(expected)
    cli("train", "toy.yaml", "--set", "train.trackers=aim", "--overwrite").fails_with(
        "not installed"
    )


def test_mlflow_and_wandb_are_pointed_into_the_run(monkeypatch):
    places = []

    def init_trackers(accelerator, project, settings, options):
        places.extend([os.environ["MLFLOW_TRACKING_URI"], options["wandb"]["dir"]])

    monkeypatch.setattr(Accelerator, "init_trackers", init_trackers)
    run = train_model("toy.yaml", {"train.trackers": "tensorboard"}).run_dir
    assert [str(run.resolve() / "trackers") in place for place in places] == [True, True]
    assert "MLFLOW_TRACKING_URI" not in os.environ


def test_a_small_number_keeps_digits_that_tell_it_from_another():
    assert [*map(number, [93.314, 0.15692, 0.000487, 0.0])] == [
        "93.31",
        "0.1569",
        "0.000487",
        "0.00",
    ]
