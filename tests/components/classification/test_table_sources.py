"""One table gives one result, wherever it comes from."""

import io

import pandas
import polars
import pyarrow
import pytest

from pipeline import UserError, evaluate_model, train_model
from tests.support import language
from tests.support.language import write
from tests.support.tables import workbook

FRAME = pandas.read_csv(io.StringIO(language.table(40)))


def as_workbook():
    rows = [["Report"], [], ["Text", " LABEL "], *FRAME.values.tolist(), [None, None, None, "note"]]
    return workbook("a.xlsx", {"About": [["Made in March"]], "Rows": rows})


def as_parquet():
    FRAME.to_parquet("a.parquet")
    return "a.parquet"


def as_shards():
    write("shards/README.md", "# Reviews")
    FRAME[:25].to_csv("shards/0.csv", index=False)
    FRAME[25:][["label", "text"]].to_parquet("shards/1.parquet", index=False)
    return "shards"


@pytest.mark.parametrize(
    "source",
    [
        as_workbook,
        as_parquet,
        as_shards,
        lambda: FRAME,
        lambda: FRAME.to_dict("records"),
        lambda: FRAME.to_dict("list"),
        lambda: polars.DataFrame(FRAME.to_dict("list")),
        lambda: pyarrow.table(FRAME.to_dict("list")),
        lambda: {"table": FRAME},
    ],
)
def test_it_trains_as_the_csv_does(source):
    def logits(data, folder):
        settings = {"chainer.out": ["logits"], "data.test": None}
        return train_model("classify_tfidf", settings, train=data, run_dir=folder)(FRAME)[0]

    assert logits(source(), "other") == logits(write("a.csv", language.table(40)), "csv")


def test_rows_in_memory_resume_and_overlap_like_a_file():
    scores = train_model("classify_tfidf", train=FRAME[:30], test=FRAME[25:]).scores
    assert scores["test"]["overlapping_examples"] == 5
    again = train_model("classify_tfidf", train=FRAME[:30].copy(), test=FRAME[25:], resume=True)
    assert again.scores == scores
    with pytest.raises(UserError, match=r"data\.train\.train\.source"):
        train_model("classify_tfidf", train=FRAME[:29], test=FRAME[25:], resume=True)
    later = evaluate_model("runs/classify_tfidf", test=FRAME[:3])
    assert later["test"]["overlapping_examples"] == 3


def test_a_missing_label_in_a_frame_is_no_class():
    labels = pandas.array([1, 2, None, 1], "Int64")
    frame = pandas.DataFrame({"text": list("abcd"), "label": labels})
    model = train_model("classify_tfidf", {"chainer.out": ["logits"]}, train=frame)
    assert list(model(["a"])[0]) == ["1", "2"]


def test_the_run_remembers_its_columns_and_a_test_may_name_others(cli):
    renamed = FRAME.rename(columns={"text": "Body, full", "label": "topic"}).assign(shop="a")
    renamed.to_csv("a.csv", index=False)
    columns = ["--columns", "text=Body, full,label=topic"]
    assert cli("train", "classify_tfidf", "--train", "a.csv", *columns).code == 0
    evaluate = ["evaluate", "runs/classify_tfidf", "--json", "--test"]
    assert cli(*evaluate, "a.csv").json()["a"]["accuracy"] == 100
    other = write("b.csv", language.table(40)), "--columns", "text=text,label=label"
    assert cli(*evaluate, *other).json()["b"]["accuracy"] == 100
    cli(*evaluate, "a.csv", "--columns", "lable=topic").fails_with("Did you mean 'label'")


def test_shards_must_have_the_same_columns(cli):
    write("shards/0.csv", "text,label\na,1\n")
    write("shards/1.csv", "text,stars\nb,2\n")
    cli("train", "classify_tfidf", "--train", "shards").fails_with("1.csv has other columns")


def test_a_list_of_bare_texts_is_refused():
    with pytest.raises(UserError, match="row 1 is a str"):
        train_model("classify_tfidf", train=["a", "b"])


def test_a_number_that_is_also_a_columns_name_is_refused():
    frame = pandas.DataFrame([(0, "a", "x"), (1, "b", "y")])
    with pytest.raises(UserError, match="may be a column's name"):
        train_model("classify_tfidf", train=frame, columns={"text": 1, "label": 2})
