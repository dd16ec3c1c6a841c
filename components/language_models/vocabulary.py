"""Text -> the numbers of its words or characters."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from components.language_models.scores import Basis, Scored
from components.text.normaliser import Normaliser
from components.text.tokenizers import whitespace_tokenizer, word_tokenizer
from pipeline.contracts import Estimator
from pipeline.errors import UserError

EDGE, UNKNOWN = 0, 1
"""A line has an edge at each end."""

_FILE, _MARKER = "vocabulary.json", "<unk>"


class TextVocabulary(Estimator):
    """The words or characters that a language model knows. Models that share it can be compared.

    Args:
        unit: What a model predicts.
        min_count: Rarer ones are all one unknown unit.
        limit: The most that it keeps.
        tokenized: The words are between spaces already, as in WikiText. In any text, `<unk>` is
            read as the unknown word.
        normaliser: By default one that folds look-alike letters and the case.
        spaced: With characters, put a space between all tokens, marks too, as a tagger reads them.
    """

    units: list[str]
    """By their numbers. The edge and the unknown one have no text."""

    def __init__(
        self,
        unit: Literal["word", "character"] = "word",
        min_count: PositiveInt = 3,
        limit: PositiveInt = 50_000,
        tokenized: bool = False,
        normaliser: Normaliser | None = None,
        spaced: bool = False,
    ) -> None:
        self._spaced = spaced and unit == "character"
        self.by_words, self._min_count, self._limit = unit == "word", min_count, limit
        self._tokenizer = whitespace_tokenizer if tokenized else word_tokenizer
        self.normalise = (normaliser or Normaliser()).word

    def fit(self, text: list[str]) -> None:
        counts = Counter(unit for line in text for unit in self.split(line))
        del counts[_MARKER]
        kept = [pair for pair in counts.most_common(self._limit) if pair[1] >= self._min_count]
        if not kept:
            raise UserError(
                f"nothing occurs {self._min_count} times. Lower min_count, or add text."
            )
        self._hold(kept)

    def __call__(self, text: list[str]) -> list[np.ndarray]:
        return [self.ids(self.split(line)) for line in text]

    def split(self, line: str) -> Sequence[str]:
        """A line's units, normalised."""
        if self.by_words:
            parts = self._tokenizer([*line.split(_MARKER)])
            return [self.normalise(word) for part in parts for word in (_MARKER, *part)][1:]
        words = self._tokenizer([line])[0] if self._spaced else line.split()
        return " ".join(map(self.normalise, words))

    def ids(self, units: Iterable[str]) -> np.ndarray:
        """The ids of these units, with an edge mark at each end."""
        return np.array([EDGE, *(self._numbers.get(u, UNKNOWN) for u in units), EDGE], np.int64)

    def scored(self, ids: np.ndarray, log_probability: float) -> Scored:
        """The outcome for a line's `ids`."""
        return Scored(log_probability, len(ids) - 1, int((ids == UNKNOWN).sum()), self._basis)

    def save(self, folder: Path) -> None:
        """Write the units with their counts."""
        pairs = list(zip(self.units, self.counts, strict=True))[UNKNOWN + 1 :]
        (folder / _FILE).write_text(json.dumps(pairs))

    def load(self, folder: Path) -> None:
        self._hold(json.loads((folder / _FILE).read_bytes()))

    def _hold(self, kept: Sequence[tuple[str, int]]) -> None:
        self.units = ["", "", *(unit for unit, _ in kept)]
        self.counts = [0, 0, *(count for _, count in kept)]
        self._numbers = {unit: number for number, unit in enumerate(self.units) if unit}
        checksum = zlib.crc32(ascii(sorted(self.units)).encode()) + self._spaced
        self._basis = Basis("word" if self.by_words else "character", len(self.units), checksum)
