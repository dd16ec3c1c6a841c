import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.qa.answers import Answer
from components.retrieval.answering import best_answer
from components.retrieval.bm25 import Bm25
from components.retrieval.document_reader import DocumentReader
from components.retrieval.metrics import MeanReciprocalRank, RankingF1, RecallAtK
from components.retrieval.pairs_reader import QaPairsReader
from components.retrieval.passages import Passage, passage_splitter
from components.retrieval.ranking import Fusion, Hits, best, rerank
from components.text.splitting import sentences
from pipeline import UserError
from tests.support import language, tiny
from tests.support.language import write

TEXTS = [
    "Oranges are rich in vitamin C.",
    "Fish is rich in vitamin D. Fish swims.",
    "图书馆在杭州西边。",
    "Москва стоит на берегах реки.",
    "У місті Львові є стара аптека.",
]


def indexed(texts=TEXTS, **settings):
    index = Bm25(**settings)
    index.fit([[Passage(text, "", 0) for text in texts]])
    return index


def hits(*scores):
    return Hits(np.arange(len(scores)), np.array(scores), 100)


@pytest.mark.parametrize(
    ("question", "number"),
    [
        ("vitamin C", 0),
        ("vitamin d?", 1),
        ("Who is swimming?", 1),
        ("杭州有什么？", 2),
        ("Чья река?", 3),
        ("Яке місто?", 4),
    ],
)
def test_tokens_are_kept_and_stemmed_and_every_passage_is_returned(question, number):
    [found] = indexed(window=99)([question])
    assert found.numbers[0] == number
    assert sorted(found.numbers) == [0, 1, 2, 3, 4]


def test_a_question_that_matches_nothing_has_no_hits():
    assert [len(hits.numbers) for hits in indexed()(["zzz", " ", "?"])] == [0, 0, 0]


@given(
    st.lists(st.text("abcd", min_size=1, max_size=9), min_size=1, max_size=6),
    st.sets(st.sampled_from("abcz"), min_size=1),
)
def test_bm25_equals_the_formula(passages, terms):
    mean, total = np.mean(list(map(len, passages))), len(passages)
    holders = {term: sum(term in passage for passage in passages) for term in terms}
    idf = {term: math.log(1 + (total - n + 0.5) / (n + 0.5)) for term, n in holders.items()}
    expected = [
        sum(
            idf[t] * passage.count(t) / (passage.count(t) + 1.2 * (0.3 + 0.7 * len(passage) / mean))
            for t in terms
        )
        for passage in passages
    ]
    index = indexed(list(map(" ".join, passages)), k1=1.2, b=0.7)
    [scores] = index.scores([" ".join(terms)], None)
    np.testing.assert_allclose(scores * sum(idf.values()), expected, rtol=1e-5)


@given(st.lists(st.integers(0, 3)), st.integers(0, 9))
def test_the_best_are_the_head_of_a_stable_sort(scores, count):
    expected = sorted(range(len(scores)), key=lambda place: -scores[place])[:count]
    assert best(np.array(scores), count).tolist() == expected


def test_rankers_chain_and_fuse():
    first = indexed(window=2)(["rich fish"])
    [second] = Fusion([indexed(), indexed()], [1, 2], window=5)(["oranges Москва"], first)
    assert (first[0].numbers.tolist(), second.numbers.tolist()) == ([1, 0], [0, 1])
    assert second.scores[0] == pytest.approx(
        3 * next(indexed().scores(["oranges Москва"], None))[0]
    )
    [third] = rerank([hits(0.9, 0.6, 0.5)], [[{"relevant": p} for p in (0.1, 0.8, 0.2)]], window=2)
    assert (third.numbers.tolist(), third.scores.tolist()) == ([1, 0], [0.7, 0.5])


@given(
    st.lists(st.sampled_from(["Word. ", "a" * 70, "\n\n", "\n", " ", "杭州。", "b" * 150])),
    st.integers(0, 200),
)
def test_passages_are_bounded_know_their_place_and_lose_nothing(parts, least):
    text = "".join(parts)
    [passages] = passage_splitter(["name"], [text], min_length=least, max_length=100)
    for passage in passages:
        assert 0 < len(passage.text) <= 100
        assert text.startswith(passage.text, passage.start)
        assert "".join("".join(sentences(passage.text)).split()) == "".join(passage.text.split())
    assert "".join("".join(p.text for p in passages).split()) == "".join(text.split())


def test_a_heading_stays_with_its_paragraph():
    body = "A sentence. " * 20
    [passages] = passage_splitter(["a.md"], [f"# One\n\n{body}\n\n# Two\n\n{body}"])
    assert [passage.text[:5] for passage in passages] == ["# One", "# Two"]


def test_every_kind_of_document(caplog):
    squad = {"data": [{"title": "Oslo", "paragraphs": [{"context": "A fair."}] * 2}]}
    write("docs/a/notes.MD", "\ufeff# Notes\r\n")
    write("docs/b.jsonl", '{"Title": "Key", "text": "Brass."}\n{"content": "Iron."}')
    write("docs/c.json", json.dumps(squad))
    write("docs/d.xml.bz2", language.dump([("Нуур", 0, "'''Ехэ''' нуур.")]))
    write("docs/empty.txt", "\n")
    write("docs/package.json", '{"name": "site"}')
    write("docs/scan.pdf", b"%PDF\xff")
    assert [tuple(r.values.values()) for r in DocumentReader().read(Path("docs"))] == [
        ("a/notes.MD", "# Notes\n"),
        ("Key", "Brass."),
        ("b.jsonl:2", "Iron."),
        ("Oslo #1", "A fair."),
        ("Нуур", "Ехэ нуур."),
    ]
    assert "not indexed: .json (1), .pdf (1)" in caplog.text
    with pytest.raises(UserError, match="line 2: this has no `text` string"):
        list(DocumentReader().read(write("a.jsonl", '{"text": null}\n{"text": ["Brass."]}')))


def test_negatives_are_hard_and_never_hold_the_answer():
    contexts = ["The key is brass.", "A key of Brass too.", "The key is iron.", "Oslo hosts it."]
    rows = [(contexts[0], "What is the key?", "brass"), *((c, "Why?", None) for c in contexts[1:2])]
    rows += [(context, "Who?", context[:3]) for context in contexts[1:]]
    records = list(QaPairsReader().read(Path(tiny.write_questions("qa.jsonl", rows))))
    assert [(r.values["text"][1], r.values["label"]) for r in records[:3]] == [
        (contexts[0], "relevant"),
        (contexts[2], "irrelevant"),
        (contexts[3], "irrelevant"),
    ]
    assert not any(record.values["text"][0] == "Why?" for record in records)


def test_the_ranking_metrics():
    context, answers = ["One here. The key is brass."] * 3, [[Answer("brass", None)]] * 3
    right, half, wrong = (Passage(t, "", 0) for t in (context[0], "One here.", "Other brass."))
    passages = [[right, wrong], [half, Passage("The key is  brass.", "", 0)], [wrong, half]]
    found = [hits(0.9, 0.6), hits(0.4, 0.3), hits(0.2, 0.1)]
    recalls = [RecallAtK(k)(context, answers, passages, found).value for k in (1, 2)]
    assert recalls == pytest.approx([100 / 3, 200 / 3])
    assert MeanReciprocalRank()(context, answers, passages).value == 50
    assert RankingF1()(context, answers, passages, found).value == 200 * 1 / (3 + 2)
    with pytest.raises(UserError, match="Recall at 10 was asked of 2 hits"):
        RecallAtK(10)(context, answers, passages, found)


def test_a_passage_that_is_cut_otherwise_is_right_by_the_answers_setting():
    context = (
        "Many other things come first. The key to the old town's library is made of brass. End."
    )
    cut = [[Passage("# Keys " + context[30:-5], "", 0)]]
    assert MeanReciprocalRank()([context], [[Answer("brass", None)]], cut).value == 100
    assert MeanReciprocalRank()(["-"], [[Answer("brass", None)]], cut) is None


def test_answers_are_compared_by_raw_score_and_may_all_be_refused():
    passages = [[Passage("a b", "one", 0), Passage("c d", "two", 50), Passage("e", "three", 0)]]
    read = [["a", "d", ""]], [[0, 2, 0]], [[0.99, 0.4, 0.0]], [[3.0, 8.0, 9.0]]
    ranked = [hits(0.9, 0.5, 0.1)]
    assert best_answer(passages, ranked, *read) == (["d"], [0.4], ["c d"], ["two"], [52])
    assert best_answer(passages, ranked, *read, ranker_weight=20).answer == ["a"]
    assert best_answer(passages, ranked, *read, min_raw_score=8.5)[:3] == ([""], [0], [None])


def test_bm25_does_not_start_jax():
    Path("jax").mkdir()
    Path("jax/__init__.py").write_text("raise SystemExit('JAX took the GPU')")
    program = "import components.retrieval.bm25; print('imported', flush=True); import jax"
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("imported\n", "JAX took the GPU\n")
