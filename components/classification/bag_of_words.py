"""Texts as sparse counts of their words and letters."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveInt
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from components.encoders.word_vectors import character_ngrams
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
        self._word_ngrams, self._letter_ngrams = word_ngrams, range(2, character_ngrams + 1)
        self._analyzers = [self._words] if word_ngrams else []
        if self._letter_ngrams:
            self._analyzers.append(self._letters)
        self._tfidf, self._min_count, self._normalise = tfidf, min_count, Normaliser()
        self._kinds: list[tuple[CountVectorizer, np.ndarray]] = []

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """There must be something to count."""
        if not settings["word_ngrams"] and settings["character_ngrams"] < 2:
            yield "both kinds of n-gram are turned off. Raise one."

    def fit(self, text: list[Text]) -> None:
        """Collect the terms, and how rare each is."""
        texts = self._tokens([part for example in text for part in sides(example)])
        for analyzer in self._analyzers:
            counter = CountVectorizer(analyzer=analyzer, min_df=self._min_count, dtype=np.float32)
            try:
                holders = counter.fit_transform(texts).getnnz(0)
            except ValueError as error:
                raise UserError("no term is frequent enough. Lower `min_count`.") from error
            self._kinds.append((counter, np.log((1 + len(texts)) / (1 + holders)) + 1))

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
        kinds = [[c.get_feature_names_out().tolist(), idf.tolist()] for c, idf in self._kinds]
        (folder / _FILE).write_text(json.dumps(kinds))

    def load(self, folder: Path) -> None:
        saved = zip(self._analyzers, json.loads((folder / _FILE).read_bytes()), strict=True)
        self._kinds = [
            (CountVectorizer(analyzer=analyzer, vocabulary=terms, dtype=np.float32), np.array(idf))
            for analyzer, (terms, idf) in saved
        ]

    def _matrix(self, texts: Sequence[str]) -> sparse.csr_array:
        tokens, parts = self._tokens(texts), []
        for counter, rarity in self._kinds:
            counts = counter.transform(tokens)
            if self._tfidf:
                counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
            parts.append(normalize(counts))
        return sparse.csr_array(sparse.hstack(parts))

    def _tokens(self, texts: Sequence[str]) -> list[list[str]]:
        return self._normalise(word_tokenizer(list(texts)))

    def _words(self, tokens: list[str]) -> Iterator[str]:
        for length in range(1, self._word_ngrams + 1):
            yield from (
                " ".join(tokens[at : at + length]) for at in range(len(tokens) - length + 1)
            )

    def _letters(self, tokens: list[str]) -> Iterator[str]:
        return (ngram for token in tokens for ngram in character_ngrams(token, self._letter_ngrams))


def stacked(rows: Sequence[SparseRow]) -> sparse.csr_array:
    """The rows as one matrix."""
    columns, values, widths = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    parts = np.concatenate(values), np.concatenate(columns, dtype=np.int32), starts
    return sparse.csr_array(parts, (len(rows), widths[0]))
