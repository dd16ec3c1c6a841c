import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import registry
from components.qa.answers import Answer
from components.qa.no_answer import NoAnswerThreshold


def golds(*rows):
    return [[Answer(text, None) for text in row] for row in rows]


def metric(name, **settings):
    return registry.get(name)(**settings)


@pytest.mark.parametrize(
    ("file", "prefix", "language", "is_given"),
    [
        ("qa_squad_v1.1.json", "squad", "en", False),
        ("qa_squad_v1.1.json", "squad", "ru", False),
        ("qa_squad_v2.0.json", "squad", "en", False),
        *[("qa_mlqa_v1.json", "answer", code, g) for code in ("en", "zh") for g in (True, False)],
    ],
)
def test_item_by_item_against_the_official_scorers(shared, file, prefix, language, is_given):
    reference = json.loads((shared / "reference" / file).read_bytes())["sets"][language]
    items, totals = reference["items"], reference["totals"]
    columns = [golds(*(i["gold_answers"] for i in items)), [i["prediction"] for i in items]]
    columns += [[language] * len(items)] * is_given
    for measure, official in (("em", "exact"), ("f1", "f1")):
        ours = metric(f"{prefix}_{measure}")
        assert ours.items(*columns) == pytest.approx([item[measure] for item in items], abs=1e-12)
        score = ours(*columns)
        assert score.value == pytest.approx(totals.get(official, totals.get("exact_match")))
        parts = {"answerable": f"HasAns_{official}", "unanswerable": f"NoAns_{official}"}
        assert score.parts == pytest.approx({k: totals[v] for k, v in parts.items() if v in totals})


@pytest.mark.parametrize(
    ("name", "predicted", "gold", "expected"),
    [
        ("answer_f1", "杭州", "杭州市", 80),
        ("squad_f1", "杭州", "杭州市", 0),
        ("answer_f1", "すし", "すしや", 80),
        ("answer_f1", "แมว", "แมวดำ", 75),
        ("answer_em", "«Москва»", "Москва", 100),
        ("squad_em", "«Москва»", "Москва", 0),
        ("squad_em", "", ".", 100),
        ("squad_f1", "", ".", 0),
    ],
)
def test_where_the_rules_differ(name, predicted, gold, expected):
    assert metric(name)(golds([gold]), [predicted]).value == pytest.approx(expected)


def test_the_language_chooses_the_articles():
    answers = golds(["der Hund"], ["der Hund"], ["витамин A"], ["杭州市"])
    predicted = ["Hund", "Hund", "витамин", "杭州"]
    scores = metric("answer_f1").items(answers, predicted, ["DE", "en", "ru", "zh-TW"])
    assert scores == pytest.approx([1, 2 / 3, 2 / 3, 0.8])


def test_version_two_ignores_wordless_golds_even_without_unanswerable_questions():
    assert metric("squad_em", version=2)(golds([".", "cat"]), [""]).value == 0


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["a b", "b", "c"]), st.integers(-4, 4))))
def test_the_threshold_is_the_best_there_is(rows):
    rows = [(True, "b", 0), (False, "b", 0), *rows]
    answers = golds(*(["b"] if answerable else [] for answerable, _, _ in rows))
    _, predicted, margins = zip(*rows, strict=True)
    step = NoAnswerThreshold()

    def f1():
        kept = step(predicted, margins, margins, margins, margins).answer
        return metric("answer_f1")(answers, kept).value

    step.fit(answers, predicted, margins)
    fitted = f1()
    for threshold in range(-5, 6):
        step.threshold = threshold
        assert fitted >= f1() - 1e-9
