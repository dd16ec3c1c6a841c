"""`predict` on the files that users have."""

import csv
import gzip
import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.text.formats.separated import SeparatedTable
from pipeline import UserError, build_model, train_model
from tests.support.language import write
from tests.support.tables import workbook

TRAIN = "Review,stars,shop\n" + "good fine,5,a\nbad awful,1,b\nso good,5,b\ntoo bad,1,a\n"
RUN = "runs/classify_tfidf"


@pytest.fixture
def predict(cli):
    options = ["--train", write("train.csv", TRAIN), "--columns", "text=review,label=stars"]
    assert cli("train", "classify_tfidf", *options).code == 0

    def run(source, output=None, *options):
        return cli(
            "predict", RUN, "--input", source, *["--output", output] * bool(output), *options
        )

    return run


def csv_rows(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def test_a_csv_keeps_its_cells_and_its_style(predict):
    text = 'Export\n\n;id;REVIEW;note\r\n0;007;"good; fine"; =1+1 \r\n;;;\r\n1;1e3;;x\r\n'
    text += '2;NA;bad;"a ""b"""\r\n'
    assert predict(write("in.csv", text.encode("utf-16")), "out.csv").code == 0
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert csv_rows("out.csv", ";") == [
        ["", "id", "REVIEW", "note", "predicted"],
        ["0", "007", "good; fine", " =1+1 ", "5"],
        ["1", "1e3", "", "x", ""],
        ["2", "NA", "bad", 'a "b"', "1"],
    ]


@given(
    st.lists(
        st.lists(st.text('ab ,;"\n=0é', min_size=1).filter(str.strip), min_size=2, max_size=2)
    ),
    st.sampled_from(",;"),
)
def test_any_csv_comes_back_cell_for_cell(rows, separator):
    rows = [
        ["text", "note"],
        ["a", "b"],
        *(
            r
            for r in rows
            if not any(', "' in c or '; "' in c or c[-2:] in (", ", "; ") for c in r)
        ),
    ]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    table = SeparatedTable()
    table.write(Path("out.csv"), table.read(Path("in.csv"), ["text"]))
    assert csv_rows("out.csv", separator) == rows


def test_a_workbook_keeps_types_and_formats_and_text_stays_text(predict):
    day = datetime(2024, 3, 1)
    rows = [["Title"], [], ["id", "review", "day"], [7, "good", day], ["007", "=bad", None]]
    workbook(
        "in.xlsx",
        {"Notes": [["nothing here"]], "Data": rows},
        formats={"A4": "000", "C4": "mmm-yy"},
    )
    assert predict("in.xlsx", "out.xlsx").code == 0
    sheet = openpyxl.load_workbook("out.xlsx")["Data"]
    assert list(sheet.values) == [
        ("id", "review", "day", "predicted"),
        (7, "good", day, "5"),
        ("007", "=bad", None, "1"),
    ]
    assert (sheet["A2"].number_format, sheet["B3"].data_type) == ("000", "s")
    assert sheet["C2"].number_format == "mmm-yy"
    assert predict("in.xlsx", "out.csv").code == 0
    assert csv_rows("out.csv")[1] == ["7", "good", "2024-03-01", "5"]
    assert csv_rows("out.csv")[2] == ["007", "'=bad", "", "1"]


def test_two_sheets_that_fit_need_a_name(predict):
    workbook("in.xlsx", {"A": [["review"], ["good"]], "B": [["review"], ["bad"]]})
    predict("in.xlsx").fails_with("A, B", "--sheet")
    assert predict("in.xlsx", None, "--sheet", "B").json() == {"review": "bad", "predicted": "1"}


def test_parquet_keeps_its_types(predict):
    columns = {"id": pyarrow.array([None, 2], "int8"), "review": ["good", "bad"], "l": [[1], []]}
    pyarrow.parquet.write_table(table := pyarrow.table(columns), "in.parquet")
    assert predict("in.parquet", "out.parquet", "--outputs", "predicted,probabilities").code == 0
    written = pyarrow.parquet.read_table("out.parquet")
    assert written.select(list(columns)).to_pydict() == table.to_pydict()
    assert written["id"].type == pyarrow.int8()
    assert list(json.loads(written["probabilities"][0].as_py())) == ["1", "5"]


def test_lines_of_text_are_answered_line_for_line(predict):
    assert predict(write("in.txt", "good\n\nbad\n"), "out.txt").code == 0
    assert Path("out.txt").read_text() == "5\n\n1\n"
    predict("in.txt", "out.txt", "--outputs", "predicted,logits").fails_with("one value")
    predict(write("in.txt", '{"text": "good"}')).fails_with("line 1 is JSON", ".jsonl")


def test_json_keeps_its_keys_on_request(predict):
    write("in.jsonl", '{"id": 1, "text": "good", "predicted": "old"}')
    assert predict("in.jsonl").json() == {"predicted": "5"}
    kept = {"id": 1, "text": "good", "predicted": "old", "predicted_2": "5"}
    assert predict("in.jsonl", None, "--keep-input").json() == kept
    assert predict(write("in.json", '[{"review": "bad"}]'), "out.json").code == 0
    assert json.loads(Path("out.json").read_text()) == [{"predicted": "1"}]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.xlsx", "a.parquet", "a.jsonl", "a.json"])
def test_predictions_are_training_data_again(predict, name):
    assert predict(write("in.csv", "text\ngood, fine\nbad\n"), name).code == 0
    model = train_model("classify_tfidf", train=name, run_dir="again")
    assert model(["good, fine", "bad"]) == ["5", "1"]
    assert not name.endswith(".gz") or gzip.decompress(Path(name).read_bytes())


def test_a_pair_is_made_of_the_columns_that_training_read(cli):
    rows = [{"a": "x y", "b": b, "label": label} for b, label in (("x y", "same"), ("z", "other"))]
    train_model("classify_tfidf", train=rows, columns={"text": "a", "second_text": "b"})
    predict = ["predict", RUN, "--input"]
    assert cli(*predict, write("in.csv", "b,a\nz,x y")).json()["predicted"] == "other"
    cli(*predict, write("in.csv", "a,c\nx y,x y")).fails_with("--columns second_text=NAME")
    assert cli(*predict, "in.csv", "--columns", "second_text=c").json()["predicted"] == "same"
    assert cli(*predict, write("in.jsonl", '{"a": "x y", "b": "z"}')).json()["predicted"] == "other"
    assert build_model(RUN)(pandas.DataFrame(rows)) == ["same", "other"]


@pytest.mark.parametrize(
    ("name", "content", "output", "message"),
    [
        ("in.csv", "id,review\n1,good\n2,bad,more\n", "out.csv", "in.csv, line 3: 3 cells"),
        ("in.csv", 'id,review\n1,good\n2,"bad\n', "out.csv", "in.csv, line 3: a quote"),
        ("in.csv", "id,body\n1,good\n", "out.csv", "has no column 'review'"),
        ("in.csv", "REVIEW,Review\na,b\n", "out.csv", "several"),
        ("in.csv", "id,review\n", "out.csv", "has no rows"),
        ("in.csv", "review\ncafé".encode("cp1252"), "out.csv", "--encoding"),
        ("in.csv", "review\ngood\na\x01b", "out.xlsx", "line 3: an Excel cell can't hold"),
        ("in.xlsx", "review\ngood", "out.xlsx", "not a whole Excel workbook"),
        ("in.parquet", "review\ngood", "out.parquet", "not a whole Parquet file"),
        ("in.csv", "review\ngood", "out.xlsx.gz", "compressed"),
        ("in.xls", "", "out.csv", ".xlsx or .csv"),
        ("in.jsonl", '{"text": "a"}\n{"text": "b", "id": 1}', "out.csv", "line 2 has 'id'"),
        ("in.jsonl", '{"text": "a", "n": 1}\n{"text": "b", "n": "c"}', "out.parquet", "'n' has"),
    ],
)
def test_bad_input_is_named_and_the_old_output_survives(predict, name, content, output, message):
    write(output, "old")
    predict(write(name, content), output).fails_with(message)
    assert Path(output).read_text() == "old"


def test_outputs_in_python(predict):
    assert list(build_model(RUN, outputs=["logits"])(["good"])[0]) == ["1", "5"]
    with pytest.raises(UserError, match="Did you mean 'logits'"):
        build_model(RUN, outputs=["logit"])


def test_a_frame_in_python_is_read_as_its_file_would_be(predict):
    frame = pandas.DataFrame({"text": ["bad"], "Review": ["good"]})
    frame.to_csv("in.csv")
    assert build_model(RUN)(frame) == [predict("in.csv").json()["predicted"]] == ["5"]


def test_pandas_gets_back_its_index_its_types_and_its_times(predict):
    times = pandas.to_datetime(["2024-01-01", None]).as_unit("ns")
    columns = {"review": ["good", "bad"], "n": pandas.array([2**60 + 1, None]), "at": times}
    (frame := pandas.DataFrame(columns, index=[4, 1])).to_parquet("in.parquet")
    assert predict("in.parquet", "out.parquet").code == 0
    pandas.testing.assert_frame_equal(pandas.read_parquet("out.parquet")[list(columns)], frame)
    assert '"at": "2024-01-01 00:00:00"' in predict("in.parquet").out


def test_a_formula_without_its_value_is_not_read_as_empty(predict):
    book = openpyxl.Workbook()
    book.active.append(["review", "n"])
    book.active.append(["good", "=1+1"])
    book.save("in.xlsx")
    predict("in.xlsx").fails_with("formula in B2")


def test_a_text_that_equals_the_only_heading_is_a_row(predict):
    assert len(predict(write("in.csv", "review\ngood\nreview\n")).out.splitlines()) == 2
