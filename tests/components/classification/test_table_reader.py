import json

import pytest

from components.classification.table_reader import TableReader
from pipeline import UserError
from tests.support.language import write

ROWS = [("two\nlines, one; cell", "NA"), ('say "hi"', "1"), ("=1+1", None)]
CSV = 'text,label\n"two\nlines, one; cell",NA\n"say ""hi""",1\n=1+1,\n'


def read(name, content, **settings):
    records = TableReader(**settings).read(write(name, content))
    return [tuple(r.values.values()) for r in records]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv", ("\ufeff" + CSV).replace("\n", "\r\n")),
        (
            "a.csv",
            "sep=;\nMy export\n\nLabel; TEXT;\n"
            'NA;"two\nlines, one; cell"\n;;\n1.0;"say ""hi"""\n;=1+1\n',
        ),
        (
            "a.tsv",
            "id\ttext\tcategory\n"
            '1\t"two\nlines, one; cell"\tNA\n2\tsay "hi"\t1\n3\t=1+1\t\n'.encode("utf-16"),
        ),
        (
            "a.jsonl",
            "\n".join(json.dumps({"Text": t, "label": 1 if n == "1" else n}) for t, n in ROWS),
        ),
        ("a.json", json.dumps([{"text": t, "label": n, "meta": {}} for t, n in ROWS])),
    ],
)
def test_tables_as_people_save_them(name, content):
    assert read(name, content) == ROWS


def test_quotes_in_a_tsv_may_be_just_text():
    content = 'text\tlabel\n"Go," he said\ta\n"unclosed\tb\n'
    assert read("a.tsv", content) == [('"Go," he said', "a"), ('"unclosed', "b")]


def test_a_stray_quote_joins_no_rows_and_no_label_is_made_up():
    assert len(read("a.tsv", 'text\tlabel\n"Great\ta\nawful\tb\nit is 15"\tb\n')) == 3
    assert read("a.csv", "Unnamed: 0,text\n0,a\n") == [("a", None)]
    assert read("a.jsonl", '{"text": "a", "label": NaN}') == [("a", None)]


def test_commas_in_the_texts_do_not_pass_for_the_separator():
    assert read("a.csv", "text;label\na, b, c;x\nd, e, f;y\n") == [
        ("a, b, c", "x"),
        ("d, e, f", "y"),
    ]
    assert read("a.csv", 'text\nno label here\n"nor, here"\n') == [
        ("no label here", None),
        ("nor, here", None),
    ]


def test_pairs_and_the_case_of_labels():
    content = "q,p,gold,note\na,b,Yes,\nc,d,yes,\ne,f,yes,\n"
    rows = read("a.csv", content, text_column="Q", second_text_column="p", label_column="gold")
    assert rows == [(("a", "b"), "yes"), (("c", "d"), "yes"), (("e", "f"), "yes")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "txet,label\na,b\n", "no column 'text'. Did you mean 'txet'"),
        ("a.csv", "text,topic,mood\na,b,c\n", "no column 'label'.*`label_column`"),
        ("a.csv", "text,label\nhello, you,a\nb,c\nd,e\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", 'text,label\n"open,a\nb,c\n', "line 2: a quote is not closed"),
        ("a.jsonl", '{"text": "a", "label": ["b", "c"]}', "one label, not several"),
    ],
)
def test_what_is_refused(name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(name, content)


def test_banking77(shared):
    records = list(TableReader().read(shared / "data/classification/banking77/train.csv"))
    assert (len(records), len({record.values["label"] for record in records})) == (10_003, 77)
