"""The LSTMs of a language model, and their states as word vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from components.encoders.layers.dropout import Dropout
from components.encoders.layers.lstm import LstmLayer
from components.encoders.words import Sentence, WordFeaturizer
from components.language_models.vocabulary import TextVocabulary
from pipeline.contracts.packing import Packing, Vectors

_EDGE_FORM = "</line>"


class Line(NamedTuple):
    """A line's units, or a stretch of them, as numbers and as text."""

    ids: np.ndarray
    forms: Sequence[str]


class LstmStates(WordFeaturizer):
    """A stack for each direction. They never meet, or each would see what it is to predict."""

    def __init__(
        self,
        vocabulary: TextVocabulary,
        inputs: WordFeaturizer | None,
        directions: Sequence[str],
        units: int,
        layers: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self._vocabulary, self._directions, self.dropout = vocabulary, directions, Dropout(dropout)
        self.embedding = nn.Embedding(len(vocabulary.units), units)
        nn.init.normal_(self.embedding.weight, std=units**-0.5)
        self.inputs = inputs
        self.projection = nn.Linear(inputs.size, units) if inputs else None
        self.stacks = nn.ModuleList(
            nn.ModuleList(LstmLayer(units, units, bidirectional=False) for _ in range(layers))
            for _ in directions
        )
        self.layer_count = layers + 1 if vocabulary.by_words else 1
        self.size = self.layer_count * units * len(directions)

    def line(self, units: Sequence[str]) -> Line:
        """The Line of these normalised units, with an edge mark at each end."""
        forms = [_EDGE_FORM, *units, _EDGE_FORM] if self.inputs else ()
        return Line(self._vocabulary.ids(units), forms)

    def states(self, lines: Sequence[Line]) -> tuple[list[list[Tensor]], Packing]:
        """For each direction, the inputs and each layer's states, all in the lines' own order."""
        packing = Packing([len(line.ids) for line in lines], self.embedding.weight.device)
        if self.inputs and self.projection:
            inputs = self.projection(self.inputs([line.forms for line in lines]).values)
        else:
            ids = packing.tensor(np.concatenate([line.ids for line in lines]))
            inputs = self.embedding(ids) * self.embedding.embedding_dim**0.5 / 2
        found = []
        for direction, stack in zip(self._directions, self.stacks, strict=True):
            turn = packing.reverse if direction == "backward" else torch.clone
            values, layers = turn(inputs), [inputs]
            for number, layer in enumerate(stack.children()):
                output = layer(Vectors(self.dropout(values), packing))
                values = output + values if number else output
                layers.append(turn(values))
            found.append(layers)
        return found, packing

    def layers_from_input(self) -> list[list[nn.Parameter]]:
        """The inputs' layers, and then each of the LSTMs'."""
        by_depth = zip(*(stack.children() for stack in self.stacks), strict=True)
        upper = [[w for lstm in lstms for w in lstm.parameters()] for lstms in by_depth]
        taken = {id(weight) for layer in upper for weight in layer}
        return [[weight for weight in self.parameters() if id(weight) not in taken], *upper]

    def cost(self, sentence: Sentence) -> int:
        return len(sentence) + (0 if self._vocabulary.by_words else sum(map(len, sentence)))

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        """By words, every layer at the word. By characters, the top layer just past its ends."""
        sentences = [list(map(self._vocabulary.normalise, sentence)) for sentence in batch]
        by_words = self._vocabulary.by_words
        states, lines = self.states([self.line(s if by_words else " ".join(s)) for s in sentences])
        places: dict[str, list[int]] = {"forward": [], "backward": []}
        for first, words in zip(lines.starts, sentences, strict=True):
            gaps = first + np.cumsum([0, *(1 if by_words else len(word) + 1 for word in words)])
            places["forward"] += gaps[1:].tolist()
            places["backward"] += (gaps[1:] if by_words else gaps[:-1]).tolist()
        parts = [
            layers[layer].index_select(0, lines.tensor(places[direction]))
            for layer in range(-self.layer_count, 0)
            for direction, layers in zip(self._directions, states, strict=True)
        ]
        return Vectors(torch.cat(parts, 1), Packing(list(map(len, batch)), lines.device))
