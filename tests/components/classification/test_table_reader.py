import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ("a.csv", "text,label\nhello, you,a\nb,c\nd,e\n", "line 2: 3 cells in a table of 2"),
        ("a.csv", 'text,label\n"open,a\nb,c\n', "line 2: a quote is not closed"),
        ("a.jsonl", '{"text": ["a", "b"], "label": "c"}', "one text in a column, not several"),
    ],
)
def test_what_is_refused(name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(name, content)


def test_banking77(shared):
    records = list(TableReader().read(shared / "data/classification/banking77/train.csv"))
    assert (len(records), len({record.values["label"] for record in records})) == (10_003, 77)


PLAIN = [("see you at the pier", "ok"), ("win a boat", "spam"), ("bring bread", "ok")]
HEADERLESS = "".join(f"{label}\t{text}\n" for text, label in PLAIN)


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("a.tsv", HEADERLESS, {"text_column": 2, "label_column": 1}),
        ("a.tsv", HEADERLESS, {"text_column": 2, "header": False}),
        ("a.tsv", "kind\tbody\n" + HEADERLESS, {"text_column": 2, "header": True}),
        ("a.txt", "".join(f"__label__{label} {text}\n" for text, label in PLAIN), {}),
        ("a.txt", "".join(f"{text}\t__label__{label}\n" for text, label in PLAIN), {}),
        ("a.tsv", "label\ttext\n" + HEADERLESS + "3\t\n", {}),
        ("a.tsv", "label\ttext\n" + HEADERLESS + "label\ttext\n", {}),
    ],
)
def test_tables_without_a_header_or_with_a_total(name, content, settings):
    assert read(name, content, **settings) == PLAIN


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (HEADERLESS, {}, "set `text_column` and `label_column` to numbers"),
        ("label\ttext\n" + HEADERLESS, {"text_column": 2}, "`header` to true or false"),
        (HEADERLESS + "ok\ttext\nspam\tmore\n", {}, "line 1 above it looks like data"),
    ],
)
def test_a_row_that_may_be_data_is_never_dropped_as_a_title(content, settings, cause):
    with pytest.raises(UserError, match=cause):
        read("a.tsv", content, **settings)


def test_a_stray_quote_beside_a_trailing_tab_joins_no_rows():
    content = 'text\tlabel\n"Wait\ta\nplain\tb\nstop"\ta\nlast\tb\t\n'
    assert [text for text, _ in read("a.tsv", content)] == ['"Wait', "plain", 'stop"', "last"]


def test_a_second_text_is_read_unless_it_is_turned_off():
    content = "text,text_pair,label\nshut,open,no\n"
    assert read("a.csv", content) == [(("shut", "open"), "no")]
    assert read("a.csv", content, second_text_column=False) == [("shut", "no")]


def test_a_column_of_ids_is_no_label():
    assert read("a.csv", "ticket_id,text\nT1,a\nT2,b\n") == [("a", None), ("b", None)]
    assert read("a.csv", "intent_id,text\n7,a\n7,b\n") == [("a", "7"), ("b", "7")]


def test_another_encoding_is_told_by_line_and_can_be_named():
    content = ("text,label\n" + "plain,a\n" * 5000 + "café,b\n").encode("cp1252")
    with pytest.raises(UserError, match=r"line 5002: this is not UTF-8.*`encoding`"):
        read("a.csv", content)
    assert read("a.csv", content, encoding="cp1252")[-1] == ("café", "b")


@given(
    rows=st.lists(
        st.tuples(
            st.text('ab ё,;|"\n', min_size=1, max_size=12).map(str.strip).filter(bool),
            st.sampled_from(["x", "NA", "a, b", "2"]),
        ),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(rows, separator, quoting):
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=quoting).writerows([("text", "label"), *rows])
    assert read("a.csv", written.getvalue()) == rows
