"""A tagger that was trained elsewhere."""

from collections.abc import Iterator
from typing import Any

from components.encoders.transformer.network import StockHead
from components.encoders.transformer.options import DEFAULT_OPTIONS, TransformerOptions
from components.encoders.transformer.ready import ReadyModel, ReadyTransformer
from components.encoders.words.subwords import TransformerWords
from components.tagging.entities import Tagged, tag_coverage
from pipeline.contracts import LabelCoverage, Pretrained
from pipeline.contracts.neural import require_finite


class ReadyTagger(ReadyModel):
    """A checkpoint with a token classification head, used as it is.

    A word gets the tag of its first subword. A long text is read in overlapping windows.

    Args:
        encoder: A Hub name or a Hugging Face folder.
    """

    def __init__(self, encoder: Pretrained, options: TransformerOptions = DEFAULT_OPTIONS) -> None:
        super().__init__()
        self.encoder = ReadyTransformer(encoder, options, StockHead.TAGS)
        self._words = TransformerWords(self.encoder)

    def __call__(self, words: list[list[str]]) -> Tagged:
        with self.inference():
            found = iter(self.in_batches(list(filter(None, words)), self._words.cost, self._tagged))
        rows = [next(found) if sentence else ([], []) for sentence in words]
        return Tagged([tags for tags, _ in rows], [scores for _, scores in rows])

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the tags in its last column."""
        yield tag_coverage(columns[-1] or (), self.encoder.labels)

    def _tagged(self, batch: list[list[str]]) -> list[tuple[list[str], list[float]]]:
        values, packing = self._words(batch)
        logits = self.encoder.tag_logits(values)
        require_finite(logits)
        scores, numbers = logits.softmax(1).max(1)
        tags = [self.encoder.labels[number] for number in numbers.tolist()]
        return list(zip(packing.split(tags), packing.split(scores.tolist()), strict=True))
