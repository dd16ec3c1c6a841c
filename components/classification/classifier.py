"""The neural classifier: a transformer or any word featurizer under a head."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar

import numpy as np

from components.classification.calibration import Calibration
from components.classification.head import ClassHead, TeacherTarget
from components.classification.outcomes import ByLabel, Classified
from components.classification.targets import Target, label_weights
from components.classification.text_model import MaxLength, TextModel
from components.encoders.featurizer_with_heads import Instance
from components.encoders.transformer.exporting import ExportedHead
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.network import StockHead
from components.encoders.transformer.trained_head import start_from_classifier
from components.text.pairs import Text
from pipeline.contracts.neural import Featurizer, Head


class Classifier(TextModel):
    """Gives a text, or a pair of texts, one of the labels of its training data, or several.

    A second `in_y` makes it a student: that column holds a teacher's `logits`.

    Args:
        head: A `class_head`, or a Head of your own that predicts for each text either a label, or
            a map from each label to its logit.
        calibrate: Fit the probabilities to the validation data, and the labels' thresholds too if
            a text may have several. By default it does.
    """

    format_1_defaults: ClassVar = {
        "max_length": 512,
        "pool_last_token": False,
        "calibrate": False,
        "normalise_pooled": False,
    }

    def __init__(
        self,
        featurizer: Featurizer,
        head: Head,
        max_length: MaxLength | None = None,
        pool_last_token: bool | None = None,
        calibrate: bool | None = None,
        normalise_pooled: bool | None = None,
    ) -> None:
        super().__init__(featurizer, head, max_length, pool_last_token, normalise_pooled)
        self._calibrates = calibrate is not False
        self._labels: list[str] = []
        self._initial = self._calibration = Calibration()

    def survey(self, *columns: list[Any]) -> None:
        """Also start from a checkpoint's head."""
        super().survey(*columns)
        encoder, head = self.featurizer, self.head
        if isinstance(encoder, Transformer) and type(head) is ClassHead and head.pooling == "first":
            start_from_classifier(encoder, head.dense, head.projection, head.inventory)
        targets = [target for target in columns[1] if target is not None]
        weights = np.ones(1)
        if isinstance(head, ClassHead):
            weights = label_weights(head.class_weights, targets, head.inventory)
        self._initial = self._calibration = Calibration.initial(targets, weights)

    def instances(
        self, text: Text, label: Target | None, teacher: ByLabel | None = None, *, rng: Random
    ) -> Iterator[Instance]:
        """The example, if it has a label."""
        target = TeacherTarget(label, teacher) if teacher and label is not None else label
        return self.instances_for(text, target, rng)

    def calibrate(self, *columns: list[Any]) -> None:
        """Fit what turns the head's logits into probabilities and labels."""
        labelled = [pair for pair in zip(*columns[:2], strict=True) if pair[1] is not None]
        if self._calibrates and labelled:
            texts, targets = map(list, zip(*labelled, strict=True))
            scores = self.head_predictions(texts)
            if self._labels:
                self._calibration = self._initial.fitted(self._labels, np.stack(scores), targets)

    def predict(self, text: list[Text]) -> Classified:
        """The label of each text. A head that predicts only labels gives no probabilities."""
        predictions = self.head_predictions(text)
        if self._labels:
            return self._calibration.classify(self._labels, np.stack(predictions))
        return Classified(predictions, [{} for _ in text], [{} for _ in text])

    def predict_batch(self, batch: Sequence[Any]) -> list[Sequence[Any]]:
        """Logits are kept as rows of numbers, which take far less memory than maps."""
        rows = super().predict_batch(batch)
        if not isinstance(rows[0][0], Mapping):
            return rows
        self._labels = self._labels or list(rows[0][0])
        return [[np.array([logits[label] for label in self._labels])] for [logits] in rows]

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._calibration.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._calibration = Calibration.load(folder)

    def stock_head(self) -> ExportedHead | None:
        head = self.head
        if not (type(head) is ClassHead and head.pooling == "first"):
            return None
        scale, biases, problem_type = self._calibration.as_stock()
        return ExportedHead(
            StockHead.LABELS.value, head.stock_layers(), head.inventory, head
        ).rescaled(scale, biases, problem_type)
