"""The neural classifier: a transformer or any word featurizer under a head."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Annotated, Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from components.classification.head import ClassHead, Taught
from components.classification.outcomes import ByLabel, Classified, Text, from_logits
from components.encoders.exporting import export_as
from components.encoders.tokenizer import Encoding
from components.encoders.transformer import Transformer
from components.encoders.words import WordFeaturizer
from components.text.tokenizers import word_tokenizer
from pipeline.contracts import LabelCoverage
from pipeline.contracts.neural import Featurizer, Loss, Model
from pipeline.contracts.packing import Packing, Vectors, within_budget
from pipeline.errors import UserError

_END = "</text>"
WINDOWS_WITH_GRADIENTS = 8
"""Of a longer training text, a random choice of that many. The others are only read."""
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
        max_length: Cut each example to this many tokens. By default nothing is cut: a transformer
            reads a long text in windows, which the head pools together.
        pool_last_token: Whether `pooling: first` takes the last token. By default it does for a
            decoder, whose first token sees no other.
    """

    format_1_defaults: ClassVar = {"max_length": 512, "pool_last_token": False}

    def __init__(
        self,
        featurizer: Featurizer,
        head: ClassHead,
        max_length: Annotated[int, Field(ge=8)] | None = None,
        pool_last_token: bool | None = None,
    ) -> None:
        super().__init__()
        self.featurizer, self.head, self._max_length = featurizer, head, max_length
        self._surveyed: dict[Text, Any] = {}
        if isinstance(featurizer, Transformer):
            family = featurizer.network.config.model_type
            head.activation = _STOCK_ACTIVATIONS.get(family, head.activation)
            is_decoder = featurizer.family.sums_up_last
            self._pools_last = is_decoder if pool_last_token is None else pool_last_token
        head.build(featurizer.size)

    def survey(self, text: list[Text], label: list[str | None], *_: list[Any]) -> None:
        """Collect the labels and any letters, and tokenize once for all epochs."""
        if isinstance(self.featurizer, Transformer):
            self.featurizer.survey(side for one in text for side in _sides(one))
        inputs = self._inputs(text)
        self._surveyed = dict(zip(text, inputs, strict=True))
        if not isinstance(self.featurizer, Transformer):
            self.featurizer.survey(inputs)
        self.head.survey(label)

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the labels, which follow the texts."""
        return self.head.label_coverage(*columns[1:])

    def instances(
        self, text: Text, label: str | None, teacher: ByLabel | None = None, *, rng: Random
    ) -> Iterator[Example]:
        """The example, if it has a label."""
        if label is None:
            return
        inputs = self._surveyed.get(text) or self._inputs([text])[0]
        if isinstance(self.featurizer, Transformer) and len(inputs) > WINDOWS_WITH_GRADIENTS:
            inputs = rng.sample(inputs, len(inputs))
        yield Example(inputs, Taught(label, teacher) if teacher else label)

    def size(self, instance: Example) -> int:
        """Its tokens."""
        return self._cost(instance.inputs)

    def forward(self, batch: Sequence[Example]) -> Loss:
        """The loss, over the examples."""
        inputs, targets = zip(*batch, strict=True)
        return self.head.loss(self._vectors(inputs), targets)

    def predict(self, text: list[Text]) -> Classified:
        """The label of each text."""
        logits = self.in_batches(
            self._inputs(text), self._cost, lambda batch: [*self.head.logits(self._vectors(batch))]
        )
        return from_logits(self.head.inventory, np.stack(logits))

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
        """For each example its windows, or its words."""
        encoder, most = self.featurizer, self._max_length
        if isinstance(encoder, Transformer):
            length = min(most or encoder.max_length, encoder.max_length)
            return encoder.tokenizer.encode_windows(texts, length, cut=most is not None)
        return [self._words(_sides(text)) for text in texts]

    def _words(self, sides: list[str | list[str]]) -> list[str]:
        """A mark follows each side, so that even an empty text has a token."""
        most = self._max_length and self._max_length // len(sides) - 1
        return [word for words in word_tokenizer(sides) for word in (*words[:most], _END)]

    def _cost(self, inputs: Any) -> int:
        if isinstance(self.featurizer, WordFeaturizer):
            return self.featurizer.cost(inputs)
        return sum(len(window.ids) for window in inputs)

    def _vectors(self, batch: Sequence[Any]) -> Vectors:
        """For the head: one sequence for each example, however many windows it has."""
        if not isinstance(self.featurizer, Transformer):
            vectors: Vectors = self.featurizer(batch)
            return vectors
        values = torch.cat([self._read(windows, learns) for learns, windows in self._passes(batch)])
        if self.head.pooling != "first":
            return Vectors(values, Packing(list(map(self._cost, batch)), values.device))
        summaries = Packing(list(map(len, batch)), values.device).mean(values.float())
        return Vectors(summaries, Packing([1] * len(batch), values.device))

    def _passes(self, batch: Sequence[Sequence[Encoding]]) -> Iterator[tuple[bool, list[Encoding]]]:
        """The batch's windows within the token budget, with whether they get gradients."""
        windows = (
            (number < WINDOWS_WITH_GRADIENTS or not torch.is_grad_enabled(), window)
            for of_example in batch
            for number, window in enumerate(of_example)
        )
        for learns, run in groupby(windows, key=itemgetter(0)):
            for group in within_budget(
                map(itemgetter(1), run), lambda w: len(w.ids), self.max_tokens
            ):
                yield learns, group

    def _read(self, windows: Sequence[Encoding], learns: bool) -> Tensor:
        """All their tokens' vectors; or for `pooling: first`, one for each window."""
        with nullcontext() if learns else torch.no_grad():
            values, packing = self.featurizer(windows)
        if self.head.pooling == "first":
            values = packing.last(values) if self._pools_last else packing.first(values)
        return cast(Tensor, values)


def _sides(text: Text) -> list[Any]:
    return [text] if isinstance(text, str) else list(text)
