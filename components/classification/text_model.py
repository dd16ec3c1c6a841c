"""What the neural classifier and the regressor share: texts or pairs, under one head."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field
from torch.nn import functional

from components.classification.head import PoolingHead
from components.encoders.featurizer_with_heads import FeaturizerWithHeads, Instance
from components.encoders.input_adapters import InputAdapter, TextAsWords, TextInWindows
from components.encoders.transformer.exporting import ExportedHead
from components.encoders.transformer.model import Transformer
from components.text.pairs import Text
from pipeline.contracts.neural import Featurizer, Head
from pipeline.errors import UserError

MaxLength = Annotated[int, Field(ge=8)]

_STOCK_ACTIVATIONS: dict[str, Any] = {"distilbert": functional.relu, "electra": functional.gelu}
_PAIRS_MARKER = "trained-on-pairs"


class TextModel(FeaturizerWithHeads):
    """One prediction for a text, or for a pair of texts.

    Args:
        featurizer: A `transformer`, or a featurizer of words such as an `lstm`.
        max_length: Cut each example to this many tokens. By default nothing is cut: a transformer
            reads a long text in windows, which the head pools together.
        pool_last_token: Whether `pooling: first` takes the last token. By default it does for a
            decoder, whose first token sees no other.
        normalise_pooled: Whether `pooling: first` ends in GELU and a layer norm, as ModernBERT's
            own classifier does. By default it does over that family.
    """

    def __init__(
        self,
        featurizer: Featurizer,
        head: Head,
        max_length: MaxLength | None = None,
        pool_last_token: bool | None = None,
        normalise_pooled: bool | None = None,
    ) -> None:
        is_modern = isinstance(featurizer, Transformer) and featurizer.model_type == "modernbert"
        if isinstance(head, PoolingHead) and (
            is_modern if normalise_pooled is None else normalise_pooled
        ):
            head.activation, head.normalises = functional.gelu, True
        super().__init__(_adapter(featurizer, head, max_length, pool_last_token), [head], [1.0])
        self.head = head
        self._prepared: dict[Text, Any] = {}
        self._needs_pairs = False

    def survey(self, *columns: list[Any]) -> None:
        """Also tokenize the training texts, once for all epochs."""
        super().survey(*columns)
        texts = columns[0]
        self._prepared = dict(zip(texts, self._adapter.prepare(texts), strict=True))
        self._needs_pairs = not any(isinstance(text, str) for text in texts)

    def instances_for(self, text: Text, target: object, rng: Random) -> Iterator[Instance]:
        """The example as a training instance, unless its target is None."""
        if target is not None:
            inputs = self._prepared.get(text) or self._adapter.prepare([text])[0]
            yield Instance(self._adapter.for_training(inputs, rng), [target])

    def head_predictions(self, text: list[Text]) -> list[Any]:
        """What the head predicts for each text."""
        if self._needs_pairs and any(isinstance(example, str) for example in text):
            raise UserError("it was trained on pairs. Give each `text` as a list of two texts.")
        return self.predict_by_head(text)[0]

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self._needs_pairs:
            (folder / _PAIRS_MARKER).touch()

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._needs_pairs = (folder / _PAIRS_MARKER).exists()

    def export(self, folder: Path) -> None:
        head = self.eval().stock_head()
        if not (head and isinstance(self.featurizer, Transformer)):
            raise UserError(
                "Hugging Face's classifiers are a `transformer` under a head with "
                "`pooling: first`. Use this one from its run folder."
            )
        self.featurizer.export_with_head(head, folder)
        self.featurizer.tokenizer.export(folder)

    def stock_head(self) -> ExportedHead | None:
        """The head as that of Hugging Face's sequence classifiers, if it is of that shape."""
        raise NotImplementedError


def _adapter(
    featurizer: Featurizer, head: Head, max_length: int | None, pool_last_token: bool | None
) -> InputAdapter:
    if not isinstance(featurizer, Transformer):
        return TextAsWords(featurizer, max_length)
    summary: Literal["first", "last"] | None = None
    if isinstance(head, PoolingHead) and head.pooling == "first":  # as the stock classifier
        head.activation = _STOCK_ACTIVATIONS.get(featurizer.model_type, head.activation)
        pools_last = featurizer.family.sums_up_last if pool_last_token is None else pool_last_token
        summary = "last" if pools_last else "first"
    return TextInWindows(featurizer, max_length, summary)
