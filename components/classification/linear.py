"""A linear model, by scikit-learn."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from components.classification.bag_of_words import SparseRow, stacked
from components.classification.outcomes import Classified, class_labels, from_logits
from components.text.labels import label_coverage
from pipeline.contracts import Estimator, LabelCoverage
from pipeline.errors import UserError

_LABELS_FILE, _WEIGHTS_FILE = "labels.json", "weights.npy"
_ROWS_AT_ONCE = 16_384


class LinearClassifier(Estimator):
    """Classifies the rows of a `bag_of_words`, or the vectors of a `sentence_encoder`.

    Args:
        loss: An SVM is quicker, and on sparse rows often better. Only logistic regression's
            `probabilities` mean what they say.
        c: Higher fits the training data more closely.
    """

    def __init__(self, loss: Literal["svm", "logistic"] = "svm", c: PositiveFloat = 1.0) -> None:
        self._kind, self._c = LinearSVC if loss == "svm" else LogisticRegression, c

    def fit(self, features: list[Any], label: list[str | None]) -> None:
        """Fit on the examples that have a label."""
        rows = [row for row, gold in enumerate(label) if gold is not None]
        class_labels(label)
        model = self._kind(C=self._c, max_iter=2000, random_state=np.random.randint(2**31))
        model.fit(_matrix([features[row] for row in rows]), [label[row] for row in rows])
        weights = np.column_stack([model.coef_, model.intercept_]).T.astype(np.float32)
        self._labels = model.classes_.tolist()
        # For two labels scikit-learn keeps just the second one's lead.
        self._weights = np.hstack([-weights, weights]) / 2 if len(self._labels) == 2 else weights

    def __call__(self, features: list[Any]) -> Classified:
        logits = []
        for start in range(0, len(features), _ROWS_AT_ONCE):
            matrix = _matrix(features[start : start + _ROWS_AT_ONCE])
            if matrix.shape[1] + 1 != len(self._weights):
                raise UserError(
                    "it was fitted on other features. Give it pairs only if it had pairs."
                )
            logits.append(matrix @ self._weights[:-1] + self._weights[-1])
        return from_logits(self._labels, np.concatenate(logits))

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the labels in its last column."""
        yield label_coverage(columns[-1] or (), self._labels, ignore_case=True)

    def save(self, folder: Path) -> None:
        """Write the labels, and the weights with the biases as their last row."""
        (folder / _LABELS_FILE).write_text(json.dumps(self._labels))
        np.save(folder / _WEIGHTS_FILE, np.ascontiguousarray(self._weights))

    def load(self, folder: Path) -> None:
        self._labels = json.loads((folder / _LABELS_FILE).read_bytes())
        self._weights = np.load(folder / _WEIGHTS_FILE)


def _matrix(features: list[Any]) -> Any:
    return stacked(features) if isinstance(features[0], SparseRow) else np.stack(features)
