"""A word's vector from its letters."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from components.encoders.layers.dropout import Dropout, Rate
from components.encoders.layers.inventory import Inventoried
from components.encoders.layers.lstm import LstmLayer
from components.encoders.words import ContextFree, Sentence, Size
from pipeline.contracts.packing import Packing, Vectors

LETTERS_AT_EACH_END = 20
"""The middle of a longer word is not read."""

_BEGIN, _END, _CAPITAL = "<word>", "</word>", "<capital>"


class _Characters(ContextFree, Inventoried):
    """A capital is its small letter after a mark, so that the rare ones need not be learned."""

    def __init__(self, size: int, letter_size: int, dropout: float) -> None:
        super().__init__()
        self.size, self._letter_size = size, letter_size
        self.dropout = Dropout(dropout)

    def survey(self, sequences: Iterable[Sentence]) -> None:
        words = {word for sentence in sequences for word in sentence}
        self.set_inventory(letter for word in words for letter in _spelt(word))

    def make_layers(self) -> None:
        """The table. Its last row, for unknown letters, stays zero."""
        self.table = nn.Embedding(len(self.inventory) + 1, self._letter_size, padding_idx=-1)

    def letters(self, words: Sequence[str]) -> Vectors:
        """The vectors of each word's letters."""
        ids = [[self.numbers.get(c, len(self.numbers)) for c in _spelt(word)] for word in words]
        packing = Packing([len(of_word) for of_word in ids], self.table.weight.device)
        return Vectors(self.dropout(self.table(packing.tensor(np.concatenate(ids)))), packing)


class CharCnn(_Characters):
    """A convolution over a word's letters, and the maximum of each filter.

    Args:
        size: The number of filters.
        width: The letters that a filter sees at once.
        letter_size: The numbers in a letter's vector.
        dropout: On the letters' vectors.
    """

    def __init__(
        self, size: Size = 128, width: PositiveInt = 5, letter_size: Size = 32, dropout: Rate = 0.2
    ) -> None:
        super().__init__(size, letter_size, dropout)
        self.filters = nn.Conv1d(letter_size, size, width, padding=width // 2)

    def of_words(self, words: Sequence[str]) -> Tensor:
        """[words, size]."""
        values, packing = self.letters(words)
        responses = self.filters(packing.pad(values).mT).mT[:, : max(packing.lengths)].relu()
        strongest: Tensor = (responses * packing.mask[..., None]).max(1).values
        return strongest


class CharBiLstm(_Characters):
    """The last states of two LSTMs that read a word from either end.

    Args:
        units: In each direction.
        letter_size: The numbers in a letter's vector.
        dropout: On the letters' vectors.
    """

    def __init__(self, units: Size = 64, letter_size: Size = 32, dropout: Rate = 0.2) -> None:
        super().__init__(2 * units, letter_size, dropout)
        self.lstm = LstmLayer(letter_size, units)

    def of_words(self, words: Sequence[str]) -> Tensor:
        """[words, size]."""
        letters = self.letters(words)
        forward, backward = self.lstm(letters).chunk(2, 1)
        return torch.cat([letters.packing.last(forward), letters.packing.first(backward)], 1)


def _spelt(word: str) -> list[str]:
    if len(word) > 2 * LETTERS_AT_EACH_END:
        word = word[:LETTERS_AT_EACH_END] + word[-LETTERS_AT_EACH_END:]
    marks = [_CAPITAL] if word[:1].isupper() else []
    if len(word) > 1 and word.isupper():
        marks.append(_CAPITAL)
    return [_BEGIN, *marks, *word.lower(), _END]
