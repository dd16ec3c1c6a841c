"""Featurizers that are built on others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from pydantic import PositiveInt
from torch import nn

from components.encoders.layers.dropout import Dropout, Rate
from components.encoders.layers.lstm import LstmLayer
from components.encoders.layers.standardiser import Standardiser
from components.encoders.words import Sentence, Size, WordFeaturizer
from pipeline.contracts.packing import Vectors

# Unscaled, at the high rate that small networks learn at, a projection outruns the other features.
_PROJECTED_SCALE = 0.2


class Concatenation(WordFeaturizer):
    """The vectors of several featurizers, side by side.

    Args:
        parts: Each under a name of your choice, by which `--set` and `extends` reach it.
        dropout: How often training hides a whole part of a word, so that each learns to do alone.
    """

    def __init__(self, parts: Mapping[str, WordFeaturizer], dropout: Rate = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self._parts = [parts[name] for name in sorted(parts)]
        self.parts = nn.ModuleList(self._parts)
        self.size = sum(part.size for part in self._parts)

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """There must be something to join."""
        if not isinstance(settings["parts"], Mapping) or not settings["parts"]:
            yield "`parts` needs at least one entry, written NAME: {class_name: ...}."

    def cost(self, sentence: Sentence) -> int:
        return max(part.cost(sentence) for part in self._parts)

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        parts = [part(batch) for part in self._parts]
        kept = self.dropout(parts[0].values.new_ones(len(parts), len(parts[0].values), 1))
        values = [part.values * is_kept for part, is_kept in zip(parts, kept, strict=True)]
        return Vectors(torch.cat(values, 1), parts[0].packing)


class _Over(WordFeaturizer):
    """Makes new vectors out of those of one other featurizer. A subclass defines `read`."""

    def __init__(self, over: WordFeaturizer, size: int) -> None:
        super().__init__()
        self.over, self.size = over, size

    def cost(self, sentence: Sentence) -> int:
        return self.over.cost(sentence)

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        return self.read(self.over(batch))

    def read(self, inputs: Vectors) -> Vectors:
        """Its vectors for those of the inner featurizer."""
        raise NotImplementedError


class Lstm(_Over):
    """An LSTM over the vectors of another featurizer.

    Args:
        over: That featurizer.
        units: In each direction.
        layers: How many are stacked.
        bidirectional: False reads from left to right only.
        dropout: On each layer's input, and on the output.
    """

    def __init__(
        self,
        over: WordFeaturizer,
        units: Size = 128,
        layers: PositiveInt = 1,
        bidirectional: bool = True,
        dropout: Rate = 0.3,
    ) -> None:
        super().__init__(over, units * (1 + bidirectional))
        self.dropout, sizes = Dropout(dropout), [over.size, *[self.size] * (layers - 1)]
        self.layers = nn.ModuleList(LstmLayer(size, units, bidirectional) for size in sizes)

    def read(self, inputs: Vectors) -> Vectors:
        values, packing = inputs
        for layer in self.layers:
            values = layer(Vectors(self.dropout(values), packing))
        return Vectors(self.dropout(values), packing)


class Neighbours(_Over):
    """A word's vector between those of the word before it and the word after it.

    Args:
        over: The featurizer that gives them. Past a sentence's end they are zero.
    """

    def __init__(self, over: WordFeaturizer) -> None:
        super().__init__(over, 3 * over.size)

    def read(self, inputs: Vectors) -> Vectors:
        values, packing = inputs
        edged = nn.functional.pad(packing.pad(values), (0, 0, 1, 1))
        before, after = packing.unpad(edged[:, :-2]), packing.unpad(edged[:, 2:])
        return Vectors(torch.cat([before, values, after], 1), packing)


class Projection(_Over):
    """A frozen model's long vectors, standardised and made short by a learned linear layer.

    Args:
        over: The featurizer that gives them.
        size: The numbers in a vector.
        dropout: On the long vectors.
    """

    def __init__(self, over: WordFeaturizer, size: Size = 96, dropout: Rate = 0.3) -> None:
        super().__init__(over, size)
        self.standardiser, self.dropout = Standardiser(over.size), Dropout(dropout)
        self.linear = nn.Linear(over.size, size)

    def survey(self, sequences: Iterable[Sentence]) -> None:
        super().survey(sentences := list(sequences))
        self.over.to(self.linear.weight.device)  # it may have made its layers just now
        self.standardiser.fit(sentences, lambda batch: self.over(batch).values)

    def read(self, inputs: Vectors) -> Vectors:
        values = self.dropout(self.standardiser(inputs.values)) * _PROJECTED_SCALE
        return Vectors(self.linear(values), inputs.packing)
