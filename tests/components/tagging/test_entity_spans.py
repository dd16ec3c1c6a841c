"""Entities as character spans: annotation tools' files, and the config `ner`."""

import json
import random

import pytest

from components.tagging.entity_reader import INSIDE_A_WORD, OVERLAPPING, EntityReader
from components.tagging.spans import WordEdges, entity_spans, entity_tokenizer, span_tags
from pipeline import UserError, evaluate_model, train_model
from tests.support import language
from tests.support.language import write

TEXT = "Anna Berg flew to Oslo."
SPANS = [{"label": "PER", "start": 0, "end": 9}, {"label": "LOC", "start": 18, "end": 22}]
WORDS = ["Anna", "Berg", "flew", "to", "Oslo", "."]
TAGS = ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]
TRIPLES = [[span["start"], span["end"], span["label"]] for span in SPANS]
RESULTS = [{"value": {"start": a, "end": b, "labels": [label]}} for a, b, label in TRIPLES]


def read(rows, name="a.jsonl", **settings):
    path = write(name, rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows)))
    return list(EntityReader(**settings).read(path))


def quoted(record):
    return [record.values["text"][span["start"] : span["end"]] for span in record.values["spans"]]


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "label": TRIPLES},
        {"data": TEXT, "label": TRIPLES[::-1]},
        {
            "text": TEXT,
            "entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in TRIPLES],
        },
        {"text": TEXT, "spans": SPANS, "tokens": [{"text": "Anna"}], "answer": "accept"},
        [{"data": {"text": TEXT}, "annotations": [{"result": RESULTS}]}],
        [{"text": TEXT, "label": [result["value"] for result in RESULTS]}],
        [
            {"id": 1, "annotation_id": 1, "text": TEXT, "ner": [RESULTS[0]["value"]]},
            {"id": 1, "annotation_id": 2, "text": TEXT, "ner": [r["value"] for r in RESULTS]},
        ],
        {"text": TEXT, "label": ["news"], "entities": TRIPLES},
        {"text": TEXT, "tokens": WORDS, "ner_tags": TAGS},
        {"Text": TEXT, "Spans": [[0, 10, "PER"], [17, 22, "LOC"], [0, 9, "PER"]]},
    ],
)
def test_each_tools_export_gives_the_same(row):
    [record] = read([row])
    assert record.values == {"text": TEXT, "spans": SPANS}


def test_a_table_and_a_column_file_give_the_same():
    cell = json.dumps(TRIPLES).replace('"', '""')
    columns = "".join(f"{word}\t{tag}\n" for word, tag in zip(WORDS, TAGS, strict=True))
    files = {"a.csv": f'text,label\n{TEXT},"{cell}"\n', "a.iob": f"# text = {TEXT}\n{columns}"}
    files["b.csv"] = f'text,ents\n{TEXT},"{list(map(tuple, TRIPLES))}"\n'
    for name, content in files.items():
        assert read(content, name)[0].values == {"text": TEXT, "spans": SPANS}
    assert read(files["a.iob"], "a.iob", raw_text=False)[0].values["text"] == WORDS


def test_numbered_tags_need_their_names():
    rows = [{"tokens": WORDS, "ner_tags": [1, 2, 0, 0, 3, 0]}]
    with pytest.raises(UserError, match="row 1: the tag 1 needs a name"):
        read(rows)
    assert read(rows, tag_names=["O", "B-PER", "I-PER", "B-LOC"])[0].values["spans"] == SPANS


@pytest.mark.parametrize(("text", "start"), [("😀😀 in Oslo now", 8), ("a\r\nb\r\nOslo now", 4)])
def test_offsets_as_a_browser_counts_them(text, start):
    assert quoted(read([{"text": text, "label": [[start, start + 4, "LOC"]]}])[0]) == ["Oslo"]


def test_unfinished_rows_are_not_taken_for_texts_without_entities():
    done = {"data": {"text": TEXT}, "annotations": [{"result": RESULTS}]}
    skipped = {"data": {"text": "Bo"}, "annotations": [{"was_cancelled": True, "result": []}]}
    assert len(read([[done, skipped, {"data": {"text": "Al"}, "annotations": []}]])) == 1
    rows = [{"text": TEXT, "spans": SPANS, "answer": a} for a in ("accept", "reject", "ignore")]
    assert len(read(rows)) == 1


def test_spans_that_no_tags_can_give_are_counted(caplog):
    [record] = read([{"text": TEXT, "label": [[0, 9, "PER"], [5, 9, "ORG"], [18, 21, "LOC"]]}])
    assert set(record.notes) == {INSIDE_A_WORD, OVERLAPPING}
    assert "1 spans begin or end inside a word, and 1 overlap" in caplog.text
    assert span_tags([TEXT], [WORDS], [record.values["spans"]]) == [TAGS]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": TEXT, "label": [[18, 40, "LOC"]]}, "holds nothing of its text"),
        ({"text": TEXT, "spans": [SPANS[0] | {"text": "Oslo"}]}, "Was the text edited"),
        ({"text": TEXT, "label": [[0, 9]]}, "needs a `start`, an `end` and a `label`"),
        ({"body": TEXT, "label": TRIPLES}, "give a `text`"),
        ({"tokens": WORDS, "ner_tags": TAGS[1:]}, "6 tokens have 5 tags"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(UserError, match=f"a.jsonl, row 1: .*{message}"):
        read([row])


@pytest.mark.parametrize("seed", range(20))
def test_spans_of_whole_words_survive_the_way_through_tags(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices(["ab", " ", " ", "U.S.", "'s", "-", "😀", "杭", "\n", "7"], k=40))
    [words] = entity_tokenizer([text])
    edges = WordEdges(text, words)
    spans = edges.spans(rng.choices(["O", "B-X", "I-X", "I-Y"], k=len(words)))
    assert spans and edges.spans(span_tags([text], [words], [spans])[0]) == spans


def test_ner_learns_from_spans_and_its_predictions_can_be_read_again(encoders, cli):
    def rows(count, seed):
        records = read(language.iob(count, seed), "made.iob")
        return [{"text": " ".join(r.values["text"]), "spans": r.values["spans"]} for r in records]

    settings = {"ENCODER": encoders["bert"], "train.learning_rate": 3e-3, "train.epochs": 8}
    model = train_model("ner", settings, train=rows(100, 0), test=rows(20, 1))
    assert model.scores["test"]["entity_f1"] > 90
    [found], empty = model(["Иван  Петров кошка бегает."]), model([""])
    assert [(e["text"], e["start"], e["end"]) for e in found] == [("Иван  Петров", 0, 12)]
    assert 0.5 < found[0]["score"] <= 1 and empty == [[]]
    write("new.txt", "\n".join(row["text"] for row in rows(20, 2)))
    for output in ("out.jsonl", "out.csv", "out.xlsx", "out.parquet"):
        cli("predict", model.run_dir, "--input", "new.txt", "--output", output, "--keep-input")
        assert evaluate_model(model.run_dir, test=output)["out"]["entity_f1"] == 100


def test_rows_of_two_tools_are_all_read_and_predictions_never_pass_for_gold():
    rows = [{"text": TEXT, "label": TRIPLES}, {"text": TEXT, "spans": SPANS}]
    assert [record.values["spans"] for record in read(rows)] == [SPANS, SPANS]
    rows = [{"text": TEXT, "label": TRIPLES, "entities": SPANS[:1]}]
    with pytest.raises(UserError, match="--columns span=label"):
        read(rows)
    assert read(rows, span_column="Label")[0].values["spans"] == SPANS


def test_an_entity_ends_with_its_paragraph():
    text, tags = "New\nYork\r\n\r\nOslo", ["B-LOC", "I-LOC", "I-LOC"]
    [found] = entity_spans([text], [text.split()], [tags], [[1, 1, 1]])
    assert [entity["text"] for entity in found] == ["New\nYork", "Oslo"]
