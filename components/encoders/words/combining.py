"""Featurizers that are built on others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from pydantic import PositiveInt
from torch import nn

from components.encoders.dropout import Dropout, Rate
from components.encoders.words import Sentence, Size, WordFeaturizer
from components.encoders.words.recurrence import LstmLayer
from pipeline.contracts.packing import Vectors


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

    def survey(self, sequences: Iterable[Sentence]) -> None:
        """Let each part look."""
        sentences = list(sequences)
        for part in self._parts:
            part.survey(sentences)

    def cost(self, sentence: Sentence) -> int:
        """That of the dearest part."""
        return max(part.cost(sentence) for part in self._parts)

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        """The vector of each word."""
        parts = [part(batch) for part in self._parts]
        kept = self.dropout(parts[0].values.new_ones(len(parts), len(parts[0].values), 1))
        values = [part.values * own for part, own in zip(parts, kept, strict=True)]
        return Vectors(torch.cat(values, 1), parts[0].packing)


class Lstm(WordFeaturizer):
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
        super().__init__()
        self.over, self.dropout = over, Dropout(dropout)
        states = units * (1 + bidirectional)
        sizes = [over.size, *[states] * (layers - 1)]
        self.layers = nn.ModuleList(LstmLayer(size, units, bidirectional) for size in sizes)
        self.size = states

    def survey(self, sequences: Iterable[Sentence]) -> None:
        """Let the inner featurizer look."""
        self.over.survey(sequences)

    def cost(self, sentence: Sentence) -> int:
        """That of the inner featurizer."""
        return self.over.cost(sentence)

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        """The last layer's states."""
        values, packing = self.over(batch)
        for layer in self.layers:
            values = layer(Vectors(self.dropout(values), packing))
        return Vectors(self.dropout(values), packing)
