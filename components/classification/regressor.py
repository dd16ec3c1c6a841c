"""The neural regressor."""

from collections.abc import Iterator
from random import Random

from components.classification.head import RegressionHead
from components.classification.text_model import TextModel
from components.encoders.featurizer_with_heads import Instance
from components.encoders.transformer.exporting import ExportedHead
from components.encoders.transformer.network import StockHead
from components.text.pairs import Text


class Regressor(TextModel):
    """Gives a text, or a pair of texts, a number.

    Args:
        head: A `regression_head`, or a Head of your own that predicts a number for each text.
    """

    def instances(self, text: Text, label: float | None, *, rng: Random) -> Iterator[Instance]:
        """The example, if it has a number."""
        return self.instances_for(text, label, rng)

    def predict(self, text: list[Text]) -> list[float]:
        """The number of each text."""
        return self.head_predictions(text)

    def stock_head(self) -> ExportedHead | None:
        head = self.head
        if not (type(head) is RegressionHead and head.pooling == "first"):
            return None
        return ExportedHead(StockHead.LABELS.value, head.stock_layers(), ["value"], head).rescaled(
            head.deviation.item(), head.mean.item(), "regression"
        )
