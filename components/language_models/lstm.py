"""LSTM language models of words or characters, in either direction or both."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from random import Random
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from components.encoders.layers.dropout import Dropout, Rate
from components.encoders.words import ContextFree, Size
from components.language_models.completion import MOST_CONTEXT, Endings, LanguageModel
from components.language_models.lstm_states import Line, LstmStates
from components.language_models.scores import Scored
from components.language_models.vocabulary import TextVocabulary
from pipeline.contracts.neural import Loss, Model
from pipeline.contracts.packing import Packing
from pipeline.errors import UserError

_LOGITS_AT_ONCE = 2**25


class LstmLm(Model, LanguageModel):
    """Predicts each unit of a line from those before it, those after it, or each in turn.

    With both directions, a line's log-probability is the mean of the two.

    Args:
        vocabulary: `{ref: STEP}` of a `text_vocabulary`, which also says whether units are words.
        direction: Which way it reads.
        units: In each LSTM.
        layers: How many LSTMs are stacked in each direction.
        dropout: Ahead of each layer.
        inputs: Reads each word by its letters, as ELMo does: a `char_cnn` or the like. By default
            a unit's input is its output vector.
        max_length: Training cuts a line into stretches of at most this many units.
    """

    def __init__(
        self,
        vocabulary: TextVocabulary,
        direction: Literal["forward", "backward", "both"] = "forward",
        units: Size = 256,
        layers: PositiveInt = 1,
        dropout: Rate = 0.3,
        inputs: ContextFree | None = None,
        max_length: Annotated[int, Field(ge=2)] = 64,
    ) -> None:
        super().__init__()
        if inputs and not vocabulary.by_words:
            raise UserError("`inputs` reads words. Remove it, or give the vocabulary `unit: word`.")
        self.vocabulary, self._max_length, self.dropout = vocabulary, max_length, Dropout(dropout)
        self._directions = ["forward", "backward"] if direction == "both" else [direction]
        self.featurizer = LstmStates(vocabulary, inputs, self._directions, units, layers, dropout)
        self.output = nn.Linear(units, len(vocabulary.units))
        self.output.weight = self.featurizer.embedding.weight
        with torch.no_grad():  # it starts out knowing how common each unit is
            counts = torch.tensor(vocabulary.counts, dtype=torch.float32)
            self.output.bias.copy_(counts.where(counts > 0, counts.max()).log().log_softmax(0))

    def featurizer_inputs(self, *inputs: list[str]) -> Iterable[Sequence[str]]:
        """The words of each line, for a featurizer that reads their letters."""
        return (self._line(text).forms for text in inputs[0])

    def instances(self, text: str, rng: Random) -> Iterator[Line]:
        """Even stretches of the line. Each begins with the unit that the one before ends with."""
        ids, forms = self._line(text)
        count = math.ceil((len(ids) - 1) / self._max_length)
        for number in range(count):
            first, last = ((len(ids) - 1) * edge // count for edge in (number, number + 1))
            yield Line(ids[first : last + 1], forms[first : last + 1])

    def size(self, instance: Line) -> int:
        return len(instance.ids)

    def forward(self, batch: Sequence[Line]) -> Loss:
        """The cross-entropy, over the predicted units."""
        losses = self._losses(batch)
        return Loss(losses.sum(), len(losses))

    def predict(self, text: list[str]) -> list[Scored]:
        lines = list(map(self._line, text))
        return self.in_batches(lines, self.size, self._scored)

    def next_probabilities(self, text: str, endings: Endings = ((),)) -> np.ndarray:
        """[endings, units]. `inputs` reads the letters even of a word that is unknown."""
        if self._directions[0] != "forward":
            raise UserError("a backward model can't complete a text. Remove `next_words`.")
        ids, forms = (part[-MOST_CONTEXT - 1 : -1] for part in self._line(text))
        units = self.vocabulary.units
        lines = [
            Line(np.array([*ids, *ending]), [*forms, *(units[n] for n in ending)])
            for ending in endings
        ]
        with self.inference():
            states, packing = self.featurizer.states(lines)
            last = packing.last(states[0][-1])
            probabilities: np.ndarray = self.output(last).float().softmax(1).cpu().numpy()
        return probabilities

    def _line(self, text: str) -> Line:
        return self.featurizer.line(self.vocabulary.split(text))

    def _scored(self, lines: Sequence[Line]) -> list[Scored]:
        by_line = self._losses(lines).cpu().double().split([len(line.ids) - 1 for line in lines])
        return [
            self.vocabulary.scored(line.ids, -losses.sum().item())
            for line, losses in zip(lines, by_line, strict=True)
        ]

    def _losses(self, lines: Sequence[Line]) -> Tensor:
        """One for each pair of neighbouring units: the mean over the directions."""
        states, packing = self.featurizer.states(lines)
        ids = packing.tensor(np.concatenate([line.ids for line in lines]))
        left = _all_but_the_last(packing)
        losses = []
        for direction, layers in zip(self._directions, states, strict=True):
            read, asked = (left, left + 1) if direction == "forward" else (left + 1, left)
            losses.append(token_nll(self.output, self.dropout(layers[-1][read]), ids[asked]))
        return torch.stack(losses).mean(0)


def _all_but_the_last(packing: Packing) -> Tensor:
    return packing.tensor(
        np.delete(np.arange(sum(packing.lengths)), np.cumsum(packing.lengths) - 1)
    )


def token_nll(output: nn.Linear, states: Tensor, gold: Tensor) -> Tensor:
    """The negative log-probability of each gold unit, with few logits in memory at a time."""
    rows = max(1, _LOGITS_AT_ONCE // output.out_features)
    parts = zip(states.float().split(rows), gold.split(rows), strict=True)
    # A score must not depend on the precision: bf16 would round GPT-2's logits to halves.
    exact = torch.autocast(gold.device.type, enabled=False)
    with nullcontext() if torch.is_grad_enabled() else exact:
        losses = [cross_entropy(output(a).float(), b, reduction="none") for a, b in parts]
    return torch.cat(losses)
