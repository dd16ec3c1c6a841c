"""Texts as sparse counts of their words and letters."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveInt
from scipy import sparse

from components.classification.term_counts import CharacterNgrams, TermCounter, WordNgrams
from components.text.normaliser import Normaliser
from components.text.pairs import Text, sides
from components.text.tokenizers import word_tokenizer
from pipeline.contracts import Estimator
from pipeline.contracts.monitoring import showing_progress
from pipeline.errors import UserError

_FILE = "terms.json"
_TEXTS_AT_ONCE = 4096


class SparseRow(NamedTuple):
    """One example's features."""

    columns: np.ndarray
    values: np.ndarray
    width: int


class BagOfWords(Estimator):
    """The counts of a text's word n-grams, and those of its character n-grams, each at length 1.

    A pair of texts gets the product of their two vectors, and their difference.

    Args:
        word_ngrams: The longest run of words. 0 for none.
        character_ngrams: The longest run of letters within a word, from 2 up. 0 for none.
        tfidf: Damp the counts by a logarithm, and weigh each term by its rarity.
        min_count: A term must be in this many texts.
    """

    def __init__(
        self,
        word_ngrams: NonNegativeInt = 2,
        character_ngrams: NonNegativeInt = 5,
        tfidf: bool = True,
        min_count: PositiveInt = 1,
    ) -> None:
        self._counters: list[TermCounter] = [WordNgrams(word_ngrams)] if word_ngrams else []
        if character_ngrams > 1:
            self._counters.append(CharacterNgrams(character_ngrams))
        self._tfidf, self._min_count, self._normalise = tfidf, min_count, Normaliser()
        self._rarities: list[np.ndarray] = []

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """There must be something to count."""
        if not settings["word_ngrams"] and settings["character_ngrams"] < 2:
            yield "both kinds of n-gram are turned off. Raise one."

    def fit(self, text: list[Text]) -> None:
        """Collect the terms, and how rare each is."""
        texts = self._tokens([part for example in text for part in sides(example)])
        for counter in self._counters:
            holders = counter.fit(texts, self._min_count)
            if not len(holders):
                raise UserError("no term is frequent enough. Lower `min_count`.")
            self._rarities.append(np.log((1 + len(texts)) / (1 + holders)) + 1)

    def __call__(self, text: list[Text]) -> list[SparseRow]:
        if len({isinstance(example, str) for example in text}) > 1:
            raise UserError("give either texts or pairs of them, not both.")
        rows: list[SparseRow] = []
        with showing_progress("counting terms", len(text), "texts") as advance:
            for start in range(0, len(text), _TEXTS_AT_ONCE):
                rows += self._rows(text[start : start + _TEXTS_AT_ONCE])
                advance(len(rows) - start)
        return rows

    def _rows(self, text: list[Text]) -> list[SparseRow]:
        first, *second = (self._matrix(side) for side in zip(*map(sides, text), strict=True))
        rows = (
            sparse.hstack([first * second[0], abs(first - second[0])], "csr") if second else first
        )
        spans = (slice(*ends) for ends in pairwise(rows.indptr))
        return [SparseRow(rows.indices[span], rows.data[span], rows.shape[1]) for span in spans]

    def save(self, folder: Path) -> None:
        """Write the terms and their weights."""
        kinds = zip(self._counters, self._rarities, strict=True)
        saved = [[list(counter.columns), rarity.tolist()] for counter, rarity in kinds]
        (folder / _FILE).write_text(json.dumps(saved))

    def load(self, folder: Path) -> None:
        saved = json.loads((folder / _FILE).read_bytes())
        for counter, (terms, _) in zip(self._counters, saved, strict=True):
            counter.know(terms)
        self._rarities = [np.array(rarity) for _, rarity in saved]

    def _matrix(self, texts: Sequence[str]) -> sparse.csr_array:
        tokens, parts, width = self._tokens(texts), [], 0
        for counter, rarity in zip(self._counters, self._rarities, strict=True):
            rows, columns, counts = counter.counts(tokens)
            values = (1 + np.log(counts)) * rarity[columns] if self._tfidf else counts
            values = values / np.sqrt(np.bincount(rows, values * values))[rows]
            parts.append((rows, width + columns, values))
            width += len(rarity)
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        order = rows.argsort(kind="stable")
        starts = rows[order].searchsorted(np.arange(len(texts) + 1))
        return sparse.csr_array(
            (values[order].astype(np.float32), columns[order], starts), (len(texts), width)
        )

    def _tokens(self, texts: Sequence[str]) -> list[list[str]]:
        return self._normalise(word_tokenizer(list(texts)))


def stacked(rows: Sequence[SparseRow]) -> sparse.csr_array:
    """The rows as one matrix."""
    columns, values, widths = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    parts = np.concatenate(values), np.concatenate(columns, dtype=np.int32), starts
    return sparse.csr_array(parts, (len(rows), widths[0]))
