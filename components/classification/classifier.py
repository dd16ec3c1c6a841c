"""The neural classifier: a transformer or any word featurizer under a head."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from torch.nn import functional

from components.classification.head import ClassHead, TeacherTarget
from components.classification.outcomes import ByLabel, Classified, from_logits
from components.encoders.featurizer_with_heads import FeaturizerWithHeads, Instance
from components.encoders.input_adapters import InputAdapter, TextAsWords, TextInWindows
from components.encoders.transformer.exporting import ExportedHead
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.trained_head import start_from_classifier
from components.text.pairs import Text
from pipeline.contracts.neural import Featurizer, Head
from pipeline.errors import UserError

_STOCK_ACTIVATIONS: dict[str, Any] = {"distilbert": functional.relu, "electra": functional.gelu}
_PAIRS_MARKER = "trained-on-pairs"


class Classifier(FeaturizerWithHeads):
    """Gives a text, or a pair of texts, one of the labels of its training data.

    A second `in_y` makes it a student: that column holds a teacher's `logits`.

    Args:
        featurizer: A `transformer`, or a featurizer of words such as an `lstm`.
        head: A `class_head`, or a Head of your own that predicts for each text either a label, or
            a map from each label to its logit.
        max_length: Cut each example to this many tokens. By default nothing is cut: a transformer
            reads a long text in windows, which the head pools together.
        pool_last_token: Whether `pooling: first` takes the last token. By default it does for a
            decoder, whose first token sees no other.
    """

    format_1_defaults: ClassVar = {"max_length": 512, "pool_last_token": False}

    def __init__(
        self,
        featurizer: Featurizer,
        head: Head,
        max_length: Annotated[int, Field(ge=8)] | None = None,
        pool_last_token: bool | None = None,
    ) -> None:
        super().__init__(_adapter(featurizer, head, max_length, pool_last_token), [head], [1.0])
        self.head = head
        self._prepared: dict[Text, Any] = {}
        self._labels: list[str] = []
        self._needs_pairs = False

    def survey(self, *columns: list[Any]) -> None:
        """Also keep a checkpoint's head, and tokenize the training texts once for all epochs."""
        super().survey(*columns)
        encoder, head = self.featurizer, self.head
        if isinstance(encoder, Transformer) and type(head) is ClassHead and head.pooling == "first":
            start_from_classifier(encoder, head.dense, head.projection, head.inventory)
        texts = columns[0]
        self._prepared = dict(zip(texts, self._adapter.prepare(texts), strict=True))
        self._needs_pairs = not any(isinstance(text, str) for text in texts)

    def instances(
        self, text: Text, label: str | None, teacher: ByLabel | None = None, *, rng: Random
    ) -> Iterator[Instance]:
        """The example, if it has a label."""
        if label is not None:
            inputs = self._prepared.get(text) or self._adapter.prepare([text])[0]
            target = TeacherTarget(label, teacher) if teacher else label
            yield Instance(self._adapter.for_training(inputs, rng), [target])

    def predict(self, text: list[Text]) -> Classified:
        """The label of each text. A head that predicts only labels gives no probabilities."""
        if self._needs_pairs and any(isinstance(example, str) for example in text):
            raise UserError("it was trained on pairs. Give each `text` as a list of two texts.")
        [predictions] = self.predict_by_head(text)
        if self._labels:
            return from_logits(self._labels, np.stack(predictions))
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
        if self._needs_pairs:
            (folder / _PAIRS_MARKER).touch()

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._needs_pairs = (folder / _PAIRS_MARKER).exists()

    def export(self, folder: Path) -> None:
        encoder, head = self.featurizer, self.eval().head
        if not (
            isinstance(encoder, Transformer) and type(head) is ClassHead and head.pooling == "first"
        ):
            raise UserError(
                "Hugging Face's classifiers are a `transformer` under a head with "
                "`pooling: first`. Use this one from its run folder."
            )
        layers = [head.dense, head.projection]
        exported = ExportedHead("AutoModelForSequenceClassification", layers, head.inventory, head)
        encoder.export_with_head(exported, folder)
        encoder.tokenizer.export(folder)


def _adapter(
    featurizer: Featurizer, head: Head, max_length: int | None, pool_last_token: bool | None
) -> InputAdapter:
    if not isinstance(featurizer, Transformer):
        return TextAsWords(featurizer, max_length)
    summary: Literal["first", "last"] | None = None
    if isinstance(head, ClassHead) and head.pooling == "first":  # as the family's stock classifier
        head.activation = _STOCK_ACTIVATIONS.get(featurizer.model_type, head.activation)
        pools_last = featurizer.family.sums_up_last if pool_last_token is None else pool_last_token
        summary = "last" if pools_last else "first"
    return TextInWindows(featurizer, max_length, summary)
