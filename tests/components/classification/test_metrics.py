"""The metrics of labels, probabilities and numbers, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, matthews_corrcoef, roc_auc_score

from components.classification.probability_metrics import CalibrationError, RocAuc
from components.text.label_metrics import Accuracy, F1ByLabel, MacroF1, Matthews, MicroF1
from components.text.labels import LabelSet
from components.text.number_metrics import Pearson, Rmse, Spearman
from pipeline import UserError, train_model
from tests.support import language
from tests.support.language import write


@pytest.mark.parametrize("labels", ["ab", "abcd"])
def test_they_equal_scikit_learns(labels):
    rng = np.random.default_rng(0)
    gold, rows = rng.choice(list(labels), 200).tolist(), rng.dirichlet([1] * len(labels), 200)
    predicted = [labels[number] for number in rows.argmax(1)]
    assert Matthews()(gold, predicted).value == pytest.approx(
        100 * matthews_corrcoef(gold, predicted)
    )
    expected = roc_auc_score(gold, rows if labels[2:] else rows[:, 1], multi_class="ovr")
    by_label = [dict(zip(labels, row, strict=True)) for row in rows]
    assert RocAuc()([*gold, None], [*by_label, by_label[0]]).value == pytest.approx(100 * expected)


def test_their_edges():
    assert Matthews()(["a", "b"], ["a", "a"]).value == 0
    assert RocAuc()(["a", "a"], [{"a": 0.4, "b": 0.6}] * 2) is None
    with pytest.raises(UserError, match="probabilities"):
        RocAuc()(["a", "b"], ["a", "b"])


def test_a_config_can_name_them():
    metrics = [
        {"name": "matthews", "inputs": ["label", "predicted"]},
        {"name": "roc_auc", "inputs": ["label", "probabilities"]},
    ]
    train, test = write("a.csv", language.table(60)), write("b.csv", language.table(20, seed=1))
    scores = train_model(
        "classify_tfidf", {"train.metrics": metrics}, train=train, test=test
    ).scores
    assert scores["b"]["matthews"] > 80 and scores["b"]["roc_auc"] > 95


@pytest.mark.parametrize("seed", range(5))
def test_those_of_several_labels_equal_scikit_learns(seed):
    rng, names = np.random.default_rng(seed), np.array(list("abcd"))
    is_gold, chances = rng.random((80, 4)) < 0.3, rng.random((80, 4))
    is_predicted = chances > 0.6
    gold, predicted = (
        [LabelSet(names[row].tolist()) for row in side] for side in (is_gold, is_predicted)
    )
    for metric, average in ((MacroF1, "macro"), (MicroF1, "micro")):
        expected = f1_score(is_gold, is_predicted, average=average)
        assert metric()(gold, predicted).value == pytest.approx(100 * expected)
    exact = (is_gold == is_predicted).all(1).mean()
    assert Accuracy()(gold, predicted).value == pytest.approx(100 * exact)
    parts = F1ByLabel()(gold, predicted).parts
    assert parts["c"] == pytest.approx(100 * f1_score(is_gold[:, 2], is_predicted[:, 2]))
    assert parts["c_support"] == is_gold[:, 2].sum()
    by_label = [dict(zip("abcd", row, strict=True)) for row in chances]
    assert RocAuc()(gold, by_label).value == pytest.approx(100 * roc_auc_score(is_gold, chances))


def test_the_calibration_error_weighs_each_bin_by_its_texts():
    sure, unsure = {"a": 0.9, "b": 0.1}, {"a": 0.45, "b": 0.55}
    score = CalibrationError()(["a", "a", "b", "b"], [sure, sure, sure, unsure])
    assert score.value == pytest.approx(3 / 4 * (0.9 - 2 / 3) + 1 / 4 * (1 - 0.55))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        (Pearson, lambda a, b: stats.pearsonr(a, b).statistic),
        (Spearman, lambda a, b: stats.spearmanr(a, b).statistic),
        (Rmse, lambda a, b: np.sqrt(np.mean((a - b) ** 2))),
    ],
)
def test_those_of_numbers_equal_scipys_also_on_a_resample(metric, oracle):
    rng = np.random.default_rng(0)
    gold = rng.integers(0, 6, 60).astype(float)
    predicted = (gold + rng.normal(size=60)).round(1)
    score = metric()([*gold, None], [*predicted, 1.0])
    assert score.value == pytest.approx(oracle(gold, predicted))
    drawn = rng.integers(0, 60, 60)
    counts = np.bincount(drawn, minlength=61) @ score.items
    assert score.formula(counts) == pytest.approx(oracle(gold[drawn], predicted[drawn]))


def test_numbers_are_not_read_from_classes_and_a_constant_has_no_correlation():
    assert Pearson()([1.0, 2.0], [0.1, 0.1]) is None
    with pytest.raises(UserError, match="label_type=number"):
        Rmse()(["1", "2"], [1.0, 2.0])
