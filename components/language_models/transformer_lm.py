"""What the causal and the masked model share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor

from components.encoders.transformer.holder import TransformerHolder
from components.encoders.transformer.model import Transformer
from components.language_models.scores import Basis, Scored
from pipeline.contracts.neural import Loss, Model

MaxLength = Annotated[int, Field(ge=16)]


class TransformerLm(Model, TransformerHolder):
    """A subclass cuts lines into stretches, with `ids` and `gold`, and gives their `losses`."""

    unit: str

    def __init__(self, encoder: Transformer, max_length: int) -> None:
        super().__init__()
        self.encoder, self.max_length = encoder, min(max_length, encoder.max_length)
        self.pretrained = encoder.has_trained_head

    def losses(self, batch: Sequence[Any]) -> Tensor:
        """One for each gold token of each stretch."""
        raise NotImplementedError

    def size(self, instance: Any) -> int:
        return len(instance.ids)

    def forward(self, batch: Sequence[Any]) -> Loss:
        """The cross-entropy, over the predicted tokens."""
        losses = self.losses(batch)
        return Loss(losses.sum(), len(losses))

    def scored(self, lines: Iterable[Sequence[Any]]) -> list[Scored]:
        """The outcome for each line, from its stretches."""
        stretches, tokenizer = list(lines), self.encoder.tokenizer
        totals: list[float] = []
        for batch in self.batches(
            [stretch for of_line in stretches for stretch in of_line], self.size
        ):
            by_stretch = (
                self.losses(batch).cpu().double().split([len(stretch.gold) for stretch in batch])
            )
            totals += [-losses.sum().item() for losses in by_stretch]
        basis, found = Basis(self.unit, len(tokenizer.pieces), self.checksum()), iter(totals)
        return [
            Scored(
                sum(next(found) for _ in of_line),
                sum(len(stretch.gold) for stretch in of_line),
                sum(int((stretch.gold == tokenizer.unknown_id).sum()) for stretch in of_line),
                basis,
            )
            for of_line in stretches
        ]

    def checksum(self) -> int:
        """Equal for models whose perplexities can be compared."""
        return self.encoder.tokenizer.vocabulary

    def export(self, folder: Path) -> None:
        self.encoder.save(folder)
