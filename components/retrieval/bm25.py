"""BM25, by bm25s."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import numpy as np
import Stemmer
from pydantic import Field, NonNegativeFloat, PositiveInt

from components.retrieval.passages import Passage
from components.retrieval.ranking import Among, Ranker, texts_of
from components.retrieval.terms import Terms
from pipeline.contracts import Estimator
from pipeline.errors import UserError, choices

NO_STEMMING = "none"


def _import_without_jax(name: str) -> ModuleType:
    """bm25s starts any JAX that it finds, which then takes three quarters of a GPU's memory."""
    loaded = sys.modules.get("jax")
    sys.modules["jax"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module(name)
    finally:
        del sys.modules["jax"]
        if loaded:
            sys.modules["jax"] = loaded


bm25s = _import_without_jax("bm25s")


class Bm25(Ranker, Estimator):
    """Ranks passages by the words that they share with the question. Its files are memory-mapped.

    A score is Lucene's BM25, over the most that the question could get. So it runs from 0 to 1, and
    stays low for a question in another language, whose words no passage has.

    Args:
        stemmer: Snowball's for this language, or `none`. Cyrillic words take the Russian one.
        k1: How much a repeated word adds.
        b: How much a long passage is marked down.
    """

    def __init__(
        self,
        window: PositiveInt = 10,
        stemmer: str = "english",
        k1: NonNegativeFloat = 0.6,
        b: Annotated[float, Field(ge=0, le=1)] = 0.7,
    ) -> None:
        self.window, self._terms = window, Terms(None if stemmer == NO_STEMMING else stemmer)
        self._index = bm25s.BM25(k1=k1, b=b, method="lucene", csc_backend="scipy")

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        if (name := settings["stemmer"]) not in (known := [*Stemmer.algorithms(), NO_STEMMING]):
            yield f"there is no stemmer '{name}'. {choices(name, known)}"

    def fit(self, passages: list[list[Passage]]) -> None:
        numbers: dict[str, int] = {}
        ids = [
            [numbers.setdefault(term, len(numbers)) for term in self._terms(text)]
            for text in texts_of(passages)
        ]
        if not numbers:
            raise UserError("the documents hold no words. Name others.")
        self._index.index((ids, numbers), create_empty_token=False, show_progress=False)

    def scores(self, questions: list[str], among: Among) -> Iterator[np.ndarray]:
        starts, total = self._index.scores["indptr"], self._index.scores["num_docs"]
        for row, question in enumerate(questions):
            terms = list(dict.fromkeys(self._terms(question)))
            ids = np.array(self._index.get_tokens_ids(terms), np.int64)
            holders = np.pad(starts[ids + 1] - starts[ids], (0, len(terms) - len(ids)))
            most = np.log1p((total - holders + 0.5) / (holders + 0.5)).sum()
            scores = self._index.get_scores_from_ids(ids) / np.float32(most or 1)
            yield scores if among is None else scores[among[row]]

    def save(self, folder: Path) -> None:
        self._index.save(folder, show_progress=False)

    def load(self, folder: Path) -> None:
        self._index = bm25s.BM25.load(folder, mmap=True, show_progress=False)
