"""Matthews' correlation and ROC AUC against scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from components.text.label_metrics import Matthews, RocAuc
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
    assert RocAuc()([*gold, None], [*by_label, {}]) == pytest.approx(100 * expected)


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
