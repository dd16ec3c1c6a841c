import gzip
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.qa.answers import Answer, locate
from components.qa.squad_reader import NOT_FOUND, REPAIRED, SquadReader
from pipeline import UserError

CONTEXT = "😀 Москва\u2028stands on a river."
QAS = [
    {"id": 7, "question": "Где?", "answers": [{"text": "Москва", "answer_start": 2}]},
    {"id": 8, "question": "Who?", "answers": [], "plausible_answers": [{"text": "river"}]},
]
NESTED = {"data": [{"title": "t", "paragraphs": [{"context": CONTEXT, "qas": QAS}]}]}
ROWS = [
    {**QAS[0], "context": CONTEXT, "answers": {"text": ["Москва"], "answer_start": [2]}},
    {**QAS[1], "context": CONTEXT, "answers": {"text": [], "answer_start": []}},
]
PRETTY = json.dumps(NESTED, indent=1, ensure_ascii=False)
LINES = "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


def read(content, name="data.json"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(SquadReader("ru").read(Path(name)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.json", PRETTY),
        ("windows.json", PRETTY.replace("\n", "\r\n").encode("utf-8-sig")),
        ("powershell.json", PRETTY.encode("utf-16")),
        ("packed.json.gz", gzip.compress(PRETTY.encode(), mtime=0)),
        ("rows.jsonl", LINES),
        ("rows.json", LINES.replace("\n", "\r\n").encode("utf-8-sig")),
        ("capitals.jsonl", LINES.replace('"question"', '"Question"')),
        ("array.json", json.dumps(ROWS)),
        ("wrapped.json", json.dumps({"data": ROWS})),
    ],
    ids=lambda value: value if str(value).endswith((".json", ".jsonl", ".gz")) else "",
)
def test_every_layout_gives_the_same_records(name, content):
    first, second = read(content, name)
    assert (first.id, first.values["context"], first.notes) == ("7", CONTEXT, [])
    assert first.values == {
        "context": CONTEXT,
        "question": "Где?",
        "answers": [Answer("Москва", (2, 8))],
        "language": "ru",
    }
    assert second.values["answers"] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + "\n{", "line 4"),
        (PRETTY.replace('"context"', '"text"'), r"data\[0\].paragraphs\[0\]: 'context' is missing"),
        ('\n{"id": 3, "context": "a", "question": "b"}', r"line 2 \(id 3\): 'answers' is missing"),
        (json.dumps(ROWS[0] | {"is_impossible": True}), "yet 'is_impossible' is true"),
        ('{"text": "hello"}', "not SQuAD data"),
        ("context,question\na,b", "not valid JSON"),
        ('{"context": "Москва"}'.encode("cp1251"), "Save it as UTF-8"),
        ("[" * 100_000, "too deep"),
    ],
    ids=range(8),
)
def test_a_bad_file_names_the_place(content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("context", "text", "start", "span"),
    [
        ("a cat, a cat", "cat", 9, (9, 12)),
        ("a cat, a cat", "cat", 8, (9, 12)),
        ("a cat, a cat", "cat", -1, (2, 5)),
        ("a cat, a cat", "t", -1, (4, 5)),
        ("a cat, a cat", " cat", 1, (2, 5)),
        ("concatenate a cat", "cat", None, (14, 17)),
        ("İİ есть синапсы и", "Синапсы.", 0, (8, 15)),
        ("red\n  fox", "red fox", 0, (0, 9)),
        ("图书馆在杭州西边。", "杭州", 0, (4, 6)),
        ("图书馆在杭州西边。北京、杭州、上海。", "杭州", 5, (4, 6)),
        ("a cat", "dog", 0, None),
        ("a cat", " ", 1, None),
    ],
)
def test_answers_are_located_and_keep_their_text(context, text, start, span):
    assert locate(context, text, start) == Answer(text, span)


def test_a_placeholder_answer_of_an_impossible_question_is_no_answer():
    row = ROWS[0] | {"is_impossible": True, "answers": [{"text": "", "answer_start": -1}]}
    assert read(json.dumps(row))[0].values["answers"] == []


def test_repairs_are_counted_per_question():
    rows = [
        {"context": "a cat", "question": "?", "answers": [{"text": text, "answer_start": start}]}
        for text, start in (("cat", 2), ("cat", -1), ("dog", 2))
    ]
    assert [record.notes for record in read(json.dumps(rows))] == [[], [REPAIRED], [NOT_FOUND]]


def test_predictions_with_repeated_ids_are_not_merged():
    records = read(json.dumps([ROWS[0], ROWS[0]]))
    path = SquadReader().write_predictions(Path("out"), records, {"answer": ["a", "b"]})
    assert [json.loads(line)["answer"] for line in path.read_text().splitlines()] == ["a", "b"]


@pytest.mark.parametrize(
    ("file", "questions", "repaired"),
    [
        ("sberquad/validation.converted.json.gz", 5036, 1108),
        ("squad/dev-v1.1.json.gz", 10570, 0),
        ("squad2/dev-v2.0.half.json.gz", 6078, 0),
        ("drcd/DRCD_test.json.gz", 3493, 0),
        ("xquad/xquad.ru.json.gz", 1190, 0),
        ("ukrainian/dev-human-v2.0.json", 100, 0),
    ],
)
def test_real_files(shared, file, questions, repaired):
    records = list(SquadReader().read(shared / "data" / file))
    notes = Counter(note for record in records for note in record.notes)
    assert (len(records), notes[REPAIRED], notes[NOT_FOUND]) == (questions, repaired, 0)


@pytest.mark.parametrize(
    "length",
    [
        lambda text: len(text.replace("\r\n", "\n")),
        lambda text: len(text.encode("utf-16-le")) // 2,
        lambda text: len(text.encode()),
    ],
    ids=["CR LF as one", "UTF-16", "bytes"],
)
def test_an_offset_in_other_units_finds_the_very_occurrence(length):
    before = "Ряд 😀 пуст.\r\n" * 30 + "Ряд 😀 "
    context = before + "пуст.\r\nРяд пуст."
    assert locate(context, "пуст", length(before)).span == (len(before), len(before) + 4)


def test_a_blank_answer_from_a_labelling_tool_means_unanswerable():
    blank = {"text": "", "answer_start": 0, "answer_category": "NOT_GIVEN"}
    [record] = read(json.dumps(ROWS[0] | {"answers": [blank], "is_impossible": False}))
    assert (record.values["answers"], record.notes) == ([], [])


@given(st.text(min_size=0, max_size=20), st.text("aя州😀", min_size=1), st.booleans())
def test_a_question_is_read_back(before, answer, as_ascii):
    context = f"{before} {answer} {answer}"
    start = len(context) - len(answer)
    row = ROWS[0] | {"context": context, "answers": [{"text": answer, "answer_start": start}]}
    [record] = read(json.dumps(row, ensure_ascii=as_ascii))
    assert record.values["context"] == context
    assert record.values["answers"] == [Answer(answer, (start, len(context)))]
