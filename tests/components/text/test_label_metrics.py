import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

from components.text.label_metrics import (
    Accuracy,
    BinaryF1,
    MacroF1,
    MacroPrecision,
    MacroRecall,
    WeightedF1,
)
from pipeline import UserError
from pipeline.evaluation import bootstrap

METRICS = Accuracy, MacroF1, WeightedF1, MacroPrecision, MacroRecall
PAIRS = st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("ABD")), min_size=1, max_size=5)


@given(st.lists(PAIRS, min_size=1, max_size=5))
def test_they_equal_scikit_learns_by_word_and_by_example(sentences):
    nested = [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]
    flat = [[label for sentence in column for label in sentence] for column in nested]
    expected = [
        accuracy_score(*flat),
        *(f1_score(*flat, average=how, zero_division=0) for how in ("macro", "weighted")),
        *(
            measure(*flat, average="macro", zero_division=0)
            for measure in (precision_score, recall_score)
        ),
    ]
    for columns in (nested, flat):
        scores = [metric()(*columns) for metric in METRICS]
        assert [score.value / 100 for score in scores] == pytest.approx(expected)


def test_unlabelled_words_are_left_out_and_missing_ones_refused():
    assert Accuracy()([["A", None]], [["A", "B"]]).value == 100
    assert MacroF1()([["A", None]], [["A", "B"]]).value == 100
    assert Accuracy()([[None]], [["A"]]) is MacroF1()([[None]], [["A"]]) is None
    with pytest.raises(UserError, match="2 gold labels and 1 predicted"):
        Accuracy()([["A", "B"]], [["A"]])


def test_they_can_be_resampled():
    score = MacroF1()(list("AABBC"), list("ABBBC"))
    resamples = bootstrap.resampled(score, list("12345"))
    assert min(resamples) < score.value < max(resamples) == 100


def test_one_labels_f1_and_letter_case():
    gold, predicted = ["Spam", "spam", "ham", "spam"], ["spam", "ham", "spam", "ham"]
    score = BinaryF1("SPAM", ignore_case=True)(gold, predicted)
    assert [score.value, *score.parts.values()] == pytest.approx([40, 50, 100 / 3])
    assert Accuracy()(gold, predicted).value == 0
    assert BinaryF1("eggs")(gold, predicted) is None
