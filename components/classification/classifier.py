"""The neural classifier: a transformer or any word featurizer under a head."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple

from pydantic import Field
from torch.nn import functional

from components.classification.head import ClassHead, Taught
from components.classification.outcomes import ByLabel, Classified, Text, classified
from components.encoders.exporting import export_as
from components.encoders.transformer import Transformer
from components.encoders.words import WordFeaturizer
from components.text.tokenizers import word_tokenizer
from pipeline.contracts.neural import Featurizer, Loss, Model
from pipeline.errors import UserError

log = logging.getLogger(__name__)

_END = "</text>"
_STOCK_ACTIVATIONS: dict[str, Any] = {"distilbert": functional.relu, "electra": functional.gelu}


class Example(NamedTuple):
    """A training instance."""

    inputs: Any
    target: str | Taught


class Classifier(Model):
    """Gives a text, or a pair of texts, one of the labels of its training data.

    A second `in_y` makes it a student: that column holds a teacher's `logits`.

    Args:
        featurizer: A `transformer`, or a featurizer of words such as an `lstm`.
        head: A `class_head`.
        max_length: The most tokens that it reads of an example; the rest is cut.
    """

    def __init__(
        self, featurizer: Featurizer, head: ClassHead, max_length: Annotated[int, Field(ge=8)] = 512
    ) -> None:
        super().__init__()
        self.featurizer, self.head = featurizer, head
        self._max_length = min(max_length, getattr(featurizer, "max_length", max_length))
        self._surveyed: dict[Text, Any] = {}
        if isinstance(featurizer, Transformer):
            family = featurizer.network.config.model_type
            head.activation = _STOCK_ACTIVATIONS.get(family, head.activation)
        head.build(featurizer.size)

    def survey(self, text: list[Text], label: list[str | None], *_: list[Any]) -> None:
        """Collect the labels and any letters, and tokenize once for all epochs."""
        inputs = self._inputs(text)
        self._surveyed = dict(zip(text, inputs, strict=True))
        self.featurizer.survey(inputs)
        self.head.survey(label)
        if count := sum(len(getattr(one, "ids", one)) >= self._max_length for one in inputs):
            log.warning("%d examples fill max_length, and any more of them is cut.", count)

    def instances(
        self, text: Text, label: str | None, teacher: ByLabel | None = None, *, rng: Random
    ) -> Iterator[Example]:
        """The example, if it has a label."""
        if label is not None:
            inputs = self._surveyed.get(text) or self._inputs([text])[0]
            yield Example(inputs, Taught(label, teacher) if teacher else label)

    def size(self, instance: Example) -> int:
        """Its tokens."""
        return self._cost(instance.inputs)

    def forward(self, batch: Sequence[Example]) -> Loss:
        """The loss, over the examples."""
        inputs, targets = zip(*batch, strict=True)
        return self.head.loss(self.featurizer(inputs), targets)

    def predict(self, text: list[Text]) -> Classified:
        """The label of each text."""
        inputs = self._inputs(text)
        return classified(
            self.in_batches(inputs, self._cost, lambda own: self.head.predict(self.featurizer(own)))
        )

    def export(self, folder: Path) -> None:
        """For `AutoModelForSequenceClassification`."""
        encoder, head = self.featurizer, self.eval().head
        if not (isinstance(encoder, Transformer) and head.pooling == "first"):
            raise UserError(
                "Hugging Face's classifiers are a `transformer` under a head with "
                "`pooling: first`. Use this one from its run folder."
            )
        layers = [head.dense, head.projection]
        export_as(
            "AutoModelForSequenceClassification", encoder, layers, head.inventory, head, folder
        )

        encoder.tokenizer.export(folder)

    def _inputs(self, texts: Sequence[Text]) -> list[Any]:
        if isinstance(self.featurizer, Transformer):
            return self.featurizer.tokenizer.encode_cut(texts, self._max_length)
        return [self._words([one] if isinstance(one, str) else [*one]) for one in texts]

    def _words(self, parts: list[str | list[str]]) -> list[str]:
        """A mark follows each part, so that even an empty text has a token."""
        most = self._max_length // len(parts) - 1
        return [word for own in word_tokenizer(parts) for word in (*own[:most], _END)]

    def _cost(self, inputs: Any) -> int:
        if isinstance(self.featurizer, WordFeaturizer):
            return self.featurizer.cost(inputs)
        return len(inputs.ids)
