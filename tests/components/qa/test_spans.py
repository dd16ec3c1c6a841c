"""Windows, labels and decoding, with logits written by the test."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.qa.decoder import SpanDecoder
from components.qa.no_answer import NoAnswerThreshold
from components.qa.windows import QaWindows
from tests.support import tiny

REAL = [
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
]
CASES = [
    ("Oslo hosts the fair.", "Oslo", 0),
    ("The key is   brass  now.", "brass", 13),
    ("图书馆在杭州西边。", "杭州", 4),
    ("\ufeff 😀\nİ key", "key", 6),
    ("filler " * 3000 + "brass", "brass", 21000),
]


def blank_logits(windows):
    return [np.zeros((windows.length(n), 2), np.float32) for n in range(len(windows))]


def perfect_logits(windows, span):
    logits = blank_logits(windows)
    for scores, label in zip(logits, windows.labels(span), strict=True):
        scores[label or (0, 0), (0, 1)] = 20
    return logits


def decode(context, windows, logits, **settings):
    decoded = SpanDecoder(**settings)([context], [windows], [logits])
    return type(decoded)(*(column[0] for column in decoded))


@pytest.fixture(scope="module")
def cutters(encoders):
    return {name: QaWindows(encoders[name], max_length=32, overlap=12) for name in tiny.PACKED}


@pytest.mark.parametrize("name", [*tiny.PACKED, *REAL])
def test_labels_decode_to_exact_offsets_before_and_after_reload(name, encoders, from_hub, tmp_path):
    fresh = QaWindows(encoders.get(name) or from_hub(name, with_weights=False), max_length=64)
    fresh.save(tmp_path)
    for cutter in (fresh, QaWindows(str(tmp_path), max_length=64)):
        for context, answer, start in CASES:
            [windows] = cutter([context], ["What " * 100])
            best = decode(context, windows, perfect_logits(windows, (start, start + len(answer))))
            assert (best.answer, best.start, best.end) == (answer, start, start + len(answer))
            assert best.score > 0.99


@given(st.sampled_from(tiny.PACKED), st.text("ab я杭\n.😀", max_size=150), st.integers(1, 40))
def test_windows_cover_the_context_and_answers_are_its_substrings(cutters, family, context, words):
    [windows] = cutters[family]([context], ["is " * words])
    covered = {start + n for start in windows.starts for n in range(windows.room)}
    assert covered >= set(range(len(windows.context.ids))) or not context.strip()
    assert all(len(windows.encoding(n).ids) == windows.length(n) <= 32 for n in range(len(windows)))
    rng = np.random.default_rng(words)
    logits = [rng.normal(size=scores.shape).astype(np.float32) for scores in blank_logits(windows)]
    spans = decode(context, windows, logits).n_best
    assert bool(spans) == bool(context.strip())
    assert len({(span["start"], span["end"]) for span in spans}) == len(spans) <= 5
    assert spans == sorted(spans, key=lambda span: -span["raw_score"])
    for span in spans:
        assert (
            context[span["start"] : span["end"]] == span["answer"] == span["answer"].strip() != ""
        )
        assert 0 <= span["score"] <= 1


def test_the_decoder_finds_what_a_search_of_all_spans_does(cutters):
    context = "filler " * 50
    [windows] = cutters["bert"]([context], ["What"])
    rng = np.random.default_rng(0)
    logits = [rng.normal(size=scores.shape) for scores in blank_logits(windows)]
    best = max(
        scores[first, 0] + scores[last, 1]
        for scores in logits
        for first in range(3, len(scores) - 1)
        for last in range(first, min(first + 4, len(scores) - 1))
    )
    assert decode(context, windows, logits, max_answer_length=4).raw_score == best


def test_shifting_every_logit_leaves_the_score(cutters):
    context = "The key is brass now."
    [windows] = cutters["bert"]([context], ["What"])
    logits = np.random.default_rng(0).normal(size=(windows.length(0), 2))
    before, after = (decode(context, windows, [logits + shift]) for shift in (0, 100))
    assert 0 < after.score == pytest.approx(before.score)
    assert after.raw_score == pytest.approx(before.raw_score + 200)


@pytest.mark.parametrize(("no_answer", "answer"), [((9, 1), "brass"), ((9, 6), "")])
def test_one_window_that_finds_the_answer_is_enough(cutters, no_answer, answer):
    context = "filler " * 35 + "brass"
    [windows] = cutters["bert"]([context], ["What"])
    logits = blank_logits(windows)
    for scores, value in zip(logits, no_answer, strict=True):
        scores[0] = value / 2
    logits[1][-2] = 2.5
    decoded = SpanDecoder()([context], [windows], [logits])
    assert decoded.raw_score == [5]
    assert NoAnswerThreshold()(*decoded[:4], decoded.margin).answer == [answer]
