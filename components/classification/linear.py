"""Linear models on the rows of a `bag_of_words`, or on the vectors of a `sentence_encoder`.

scikit-learn fits them. It takes a second to import, so prediction does without it.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat

from components.classification.bag_of_words import SparseRow, stacked
from components.classification.calibration import Calibration
from components.classification.outcomes import Classified
from components.classification.targets import (
    ClassWeights,
    Target,
    class_labels,
    indicators,
    is_multi_label,
    label_weights,
    numeric_targets,
)
from components.text.labels import label_coverage
from pipeline.contracts import Estimator, LabelCoverage
from pipeline.errors import UserError

_LABELS_FILE, _WEIGHTS_FILE = "labels.json", "weights.npy"
_ROWS_AT_ONCE = 16_384
_FOLDS = 10
_ROWS_TO_CALIBRATE, _ROWS_FOR_THRESHOLDS = 800, 4000
_SVM_SCALE = 4.0
"""About what an SVM's margins must be multiplied by to be logits."""


class _LinearModel(Estimator):
    _weights: np.ndarray
    """[features + 1, outputs]. The last row holds the biases."""

    def save(self, folder: Path) -> None:
        np.save(folder / _WEIGHTS_FILE, np.ascontiguousarray(self._weights))

    def load(self, folder: Path) -> None:
        self._weights = np.load(folder / _WEIGHTS_FILE)


class LinearRegressor(_LinearModel):
    """Ridge regression on the rows of a `bag_of_words`, or the vectors of a `sentence_encoder`.

    Args:
        c: Higher fits the training data more closely.
    """

    def __init__(self, c: PositiveFloat = 1.0) -> None:
        self._c = c

    def fit(self, features: list[Any], label: list[float | None]) -> None:
        """Fit on the examples that have a number."""
        from sklearn.linear_model import Ridge

        values = numeric_targets(label)
        model = Ridge(1 / self._c).fit(_matrix(_labelled(features, label)[0]), values)
        self._weights = np.append(model.coef_, model.intercept_)[:, None]

    def __call__(self, features: list[Any]) -> list[float]:
        values: list[float] = _scores(features, self._weights)[:, 0].tolist()
        return values


class LinearClassifier(_LinearModel):
    """Classifies the rows of a `bag_of_words`, or the vectors of a `sentence_encoder`.

    Where a text may have several labels, each has a binary classifier of its own.

    Args:
        loss: An SVM is quicker than logistic regression, and on sparse rows often better.
        c: Higher fits the training data more closely.
        class_weights: How much an example of each label counts, as in `{spam: 5}`. With `balanced`,
            rare labels count as much as common ones.
        calibrate: Fit the probabilities, and the labels' thresholds too if a text may have several:
            to cross-validated scores, and to those of any validation data. By default it does.
    """

    format_1_defaults: ClassVar = {"calibrate": False}

    def __init__(
        self,
        loss: Literal["svm", "logistic"] = "svm",
        c: PositiveFloat = 1.0,
        class_weights: ClassWeights | None = None,
        calibrate: bool | None = None,
    ) -> None:
        self._loss, self._c, self._class_weights = loss, c, class_weights
        self._calibrates = calibrate is not False

    def fit(self, features: list[Any], label: list[Target | None]) -> None:
        """Fit on the examples that have a label."""
        self._labels = class_labels(label)
        features, targets = _labelled(features, label)
        self._is_multi_label = is_multi_label(targets)
        self._label_weights = label_weights(self._class_weights, targets, self._labels)
        is_gold = indicators(targets, self._labels)
        self._weights = self._fitted_weights(features, is_gold)
        scale = _SVM_SCALE if self._loss == "svm" and self._calibrates else 1.0
        self._initial = Calibration.initial(targets, self._label_weights, scale)
        scores = self._cross_validated(features, is_gold) if self._calibrates else {}
        self._held_out = [(row_scores, targets[row]) for row, row_scores in scores.items()]
        self.calibrate([], [])

    def calibrate(self, *columns: list[Any]) -> None:
        """Fit to these examples together with the cross-validated ones."""
        features, targets = _labelled(*columns)
        scores = _scores(features, self._weights) if features else ()
        self._calibration = self._initial
        if self._calibrates and (pairs := [*self._held_out, *zip(scores, targets, strict=True)]):
            rows, golds = zip(*pairs, strict=True)
            self._calibration = self._initial.fitted(self._labels, np.stack(rows), golds)

    def __call__(self, features: list[Any]) -> Classified:
        return self._calibration.classify(self._labels, _scores(features, self._weights))

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the labels in its last column."""
        yield label_coverage(columns[-1] or (), self._labels, ignore_case=True)

    def save(self, folder: Path) -> None:
        """Write the labels, the weights and the calibration."""
        super().save(folder)
        (folder / _LABELS_FILE).write_text(json.dumps(self._labels))
        self._calibration.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._labels = json.loads((folder / _LABELS_FILE).read_bytes())
        self._calibration = Calibration.load(folder)

    def _cross_validated(self, features: list[Any], is_gold: np.ndarray) -> dict[int, np.ndarray]:
        """By row, the scores of a model that did not see it. Folds are run until they suffice."""
        wanted = _ROWS_FOR_THRESHOLDS if self._is_multi_label else _ROWS_TO_CALIBRATE
        folds = np.array([_checksum(row) % _FOLDS for row in features])  # repeats stay together
        scores: dict[int, np.ndarray] = {}
        for fold in range(_FOLDS):
            is_held = folds == fold
            is_held &= ~is_gold[:, ~is_gold[~is_held].any(0)].any(1)  # each label must stay
            if is_held.any() and len(scores) < wanted:
                kept, held = np.flatnonzero(~is_held), np.flatnonzero(is_held).tolist()
                weights = self._fitted_weights([features[row] for row in kept], is_gold[kept])
                scores.update(zip(held, _scores([features[r] for r in held], weights), strict=True))
        return scores

    def _fitted_weights(self, features: list[Any], is_gold: np.ndarray) -> np.ndarray:
        matrix, by_label = _matrix(features), self._label_weights
        if self._is_multi_label:
            columns = zip(is_gold.T, by_label, strict=True)
            return np.hstack([self._fit(matrix, has, np.where(has, w, 1)) for has, w in columns])
        classes = is_gold.argmax(1)
        weights = self._fit(matrix, classes, by_label[classes])
        # For two labels scikit-learn keeps just the second one's lead.
        return np.hstack([-weights, weights]) / 2 if len(self._labels) == 2 else weights

    def _fit(self, matrix: Any, classes: np.ndarray, example_weights: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        if classes.all():  # a label that every text has
            return np.eye(matrix.shape[1] + 1, 1, -matrix.shape[1], np.float32)
        kind = LinearSVC if self._loss == "svm" else LogisticRegression
        model = kind(C=self._c, max_iter=2000, random_state=np.random.randint(2**31))
        model.fit(matrix, classes, example_weights if self._class_weights else None)
        return np.column_stack([model.coef_, model.intercept_]).T.astype(np.float32)


def _labelled(features: list[Any], targets: list[Any]) -> tuple[list[Any], list[Any]]:
    rows = [row for row, target in enumerate(targets) if target is not None]
    return [features[row] for row in rows], [targets[row] for row in rows]


def _scores(features: Sequence[Any], weights: np.ndarray) -> np.ndarray:
    parts = []
    for start in range(0, len(features), _ROWS_AT_ONCE):
        matrix = _matrix(features[start : start + _ROWS_AT_ONCE])
        if matrix.shape[1] + 1 != len(weights):
            raise UserError("it was fitted on other features. Give it pairs only if it had pairs.")
        parts.append(matrix @ weights[:-1] + weights[-1])
    return np.concatenate(parts)


def _matrix(features: Sequence[Any]) -> Any:
    return stacked(features) if isinstance(features[0], SparseRow) else np.stack(features)


def _checksum(row: Any) -> int:
    return zlib.crc32(np.asarray(row.columns if isinstance(row, SparseRow) else row).tobytes())
