"""A column of labels gives classes, lists or numbers, and never one in place of another."""

import pytest

from components.classification.table_reader import TableReader
from pipeline import UserError
from tests.support.language import write


def labels(cells, **settings):
    rows = "".join(f"text {number}\t{cell}\n" for number, cell in enumerate(cells))
    path = write("a.tsv", f"text\tlabel\n{rows}")
    return [record.values["label"] for record in TableReader(**settings).read(path)]


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["b; a", "A", "a;a;", ""], {"label_separator": ";"}, [["a", "b"], ["a"], ["a"], []]),
        (['["a", "b"]', "[]", "", "a"], {}, [["a", "b"], [], None, ["a"]]),
        (["['a', 'b']", "['b' 'c']"], {}, [["a", "b"], ["b", "c"]]),
        (["('a', 'b')", "{'b'}"], {}, [["a", "b"], ["b"]]),
        (["[1, 0, 1]", "[0. 0. 0.]", ""], {}, [["0", "2"], [], None]),
        (["[0, 1]", "[1, 1]"], {"label_names": ["x", "y"]}, [["y"], ["x", "y"]]),
        (["3.125", "0.5", "100"], {"label_type": "number"}, [3.125, 0.5, 100]),
        (["[0 1]", "[1]"], {"label_names": ["x", "y"]}, [["x", "y"], ["y"]]),
        (["1", "x", "0.0"], {"label_names": ["x", "y"]}, ["y", "x", "x"]),
        (["2.5", "−1", "", "1e2"], {"label_type": "number"}, [2.5, -1, None, 100]),
        (["1", "2", "４", "7"], {"label_type": "number"}, [1, 2, 4]),
        (["2,5", "1,250"], {"label_type": "number"}, [2.5, 1.25]),
        (["a,b", "a", "b"], {"label_type": "class"}, ["a,b", "a", "b"]),
    ],
)
def test_what_cells_give(cells, settings, expected):
    assert labels(cells, **settings) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "4", "5"],
        list(map(str, range(77))),
        ["very good", "good", "very bad"],
        ["Sci/Tech", "Sports", "Arts, crafts"],
    ],
)
def test_ordinary_classes_need_no_setting(cells):
    assert labels(cells) == cells


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["a", "a|b", "c"], {}, r"row 3: .*label_separator='\|'"),
        (["a", "b", "a b"], {}, "label_separator"),
        (["1", "2.5", "4"], {}, "row 3: .*regress_tfidf"),
        ([str(37 * n + 100) for n in range(30)], {}, "regress_tfidf"),
        (["1,250", "3"], {"label_type": "number"}, "decimals or thousands"),
        (["850", "1.200"], {"label_type": "number"}, "row 3: .* decimals or thousands"),
        (["a", "b", "a, b"], {"label_separator": ";"}, "row 4: .*label_separator=','"),
        (["[0, 1, 1]"], {"label_names": ["x", "y"]}, "for 3 labels"),
        (["1", "n/a"], {"label_type": "number"}, "row 3: the label 'n/a' is no number"),
        (["1", "1e999"], {"label_type": "number"}, "is no number"),
        (["0", "2"], {"label_names": ["x", "y"]}, "row 3: .* from 0 to 1"),
        (['[["a"]]'], {}, "plain list"),
    ],
)
def test_what_is_refused(cells, settings, message):
    with pytest.raises(UserError, match=message):
        labels(cells, **settings)


def test_a_test_set_is_read_as_the_training_data_was(cli):
    write("a.csv", "text,label\nred fox,x|y\nred hen,x\nblue fox,y\nblue cow,z\n")
    write("b.csv", "text,label\nred fox!,y|x\n")
    train = ["train", "classify_tfidf", "--train", "a.csv"]
    cli(*train).fails_with("--reader label_separator='|'")
    cli(*train, "--reader", "label_seperator=|").fails_with("Did you mean 'label_separator'")
    assert cli(*train, "--reader", "label_separator=|").code == 0
    scores = cli("evaluate", "runs/classify_tfidf", "--test", "b.csv", "--json").json()
    assert scores["b"]["accuracy"] == 100


def test_summary_rows_go_and_a_rating_that_equals_the_mean_stays():
    rows = "bad,1\npoor,2\nfine,4\ngreat,5\nokay,3\nTotal:,15\nAverage,3.0\n"
    records = TableReader(label_type="number").read(write("a.csv", f"text,label\n{rows}"))
    assert [record.values["label"] for record in records] == [1, 2, 4, 5, 3]


def test_null_is_unlabelled_even_with_a_separator():
    rows = "\n".join(f'{{"text": "a", "label": {cell}}}' for cell in ('"x"', '""', "null"))
    records = TableReader(label_separator=";").read(write("a.jsonl", rows))
    assert [record.values["label"] for record in records] == [["x"], [], None]
