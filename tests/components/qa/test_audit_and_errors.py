from pathlib import Path

from components.qa.squad_reader import SquadReader
from pipeline import Marked
from tests.support import tiny

OSLO = "Oslo hosts the fair."


def audit(cli, encoders, *options):
    result = cli("check", "demo", "--data", "--set", f"ENCODER={encoders['bert']}", *options)
    assert result.code == 0, result.err
    return result.out


def test_each_kind_of_fault_is_counted_with_its_ids(cli, encoders):
    long = "filler " * 80 + "brass"
    rows = [
        (OSLO, "Who hosts it?", "Oslo"),
        (OSLO.upper() + " ", "who  hosts it?", "OSLO"),
        (OSLO, "Does Oslo host it?", "hosts"),
        (OSLO, "Is it Oslo or Bergen?", "Oslo"),
        (OSLO, "Есть ли ярмарка?", "the fa"),
        (OSLO, "Where?", "Bergen"),
        (long, "What " * 40, "brass"),
        (long, "What?", long),
        (OSLO, " ", None),
    ]
    tiny.write_questions("mine.jsonl", rows)
    tiny.write_questions("train.jsonl", [(OSLO.replace(" ", "  "), "What?", "fair")])
    options = ["--set", "MAX_LENGTH=64", "--set", "data.holdout=0"]
    printed = audit(cli, encoders, "--train", "train.jsonl", "--test", "mine.jsonl", *options)
    for line in (
        "repeats an earlier question on the same context: 1 (1)",
        "looks like a yes/no question: 2 (2, 4)",
        "an answer starts or ends inside a word: 1 (4)",
        "answer not in its context: 1 (5)",
        "needs several windows: 2 (6, 7)",
        "question cut to 20 tokens: 1 (6)",
        "no window holds a whole answer: 1 (7)",
        "empty question or context: 1 (8)",
        "unanswerable: 1 (8)",
        "7 of the 9 examples of test.mine share their text or document with train.train",
    ):
        assert line in printed
    assert "share their id" not in printed


def test_the_faults_of_real_data_are_found(cli, encoders, shared):
    files = [
        "sberquad/validation.converted.json.gz",
        "xquad/xquad.en.json",
        "xquad/xquad.ru.json.gz",
    ]
    tests = [part for file in files for part in ("--test", shared / "data" / file)]
    squad = shared / "data/squad/dev-v1.1.json.gz"
    printed = audit(cli, encoders, "--train", squad, *tests, "--set", "data.holdout=0")
    assert "answer offset repaired: 1,108" in printed
    assert "1,190 of the 1,190 examples of test.xquad.ru share their id (as translations" in printed
    assert "examples of test.xquad.en share their text or document with train.dev-v1.1" in printed


def test_an_error_shows_both_spans_in_the_context():
    file = tiny.write_questions("q.jsonl", [("Oslo, then Oslo again.", "Where?", "then")])
    [record] = SquadReader().read(Path(file))
    shown = SquadReader().show(record, {"answer": "Oslo", "start": 11, "score": 0.5})
    assert shown["context"] == Marked("Oslo, then Oslo again.", [(6, 10)], [(11, 15)])
    assert SquadReader().show(record, {"answer": "", "start": 0})["context"].predicted == []


def test_a_script_in_a_context_stays_text(cli, encoders):
    tiny.write_questions("q.jsonl", [("<script>alert(1)</script> brass", "<b>What?", "nothing")])
    options = ["--set", f"ENCODER={encoders['bert']}", "--set", "train.max_steps=1"]
    assert cli("train", "demo", "--test", "q.jsonl", *options).code == 0
    assert cli("report", "runs/demo").code == 0
    page = Path("runs/demo/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;What?" in page
    assert "<script" not in page
    assert page.count('<mark class="predicted"') == 2  # the key, and the answer
