"""What all embedders share, and the baseline that learns nothing."""

import logging
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from components.embeddings.corpus import Corpus
from components.embeddings.word2vec_format import export
from components.encoders.word_vectors import VectorTable, WordVectors
from components.text.normaliser import Normaliser
from pipeline.contracts import Estimator
from pipeline.errors import UserError

log = logging.getLogger(__name__)

Size = Annotated[int, Field(gt=0, le=4096)]
Window = Annotated[int, Field(gt=0, le=100)]


class Embedder(WordVectors, Estimator):
    """A subclass defines `learn`. With one `min_count`, all methods know the same words.

    Args:
        size: The numbers in a vector.
        window: How many words on each side are a word's context.
        min_count: Rarer words get no vector.
    """

    def __init__(self, size: int | None, min_count: int, normaliser: Normaliser | None) -> None:
        super().__init__(normaliser)
        self.size, self._min_count = size or 1, min_count

    def fit(self, tokens: list[list[str]]) -> None:
        corpus = Corpus(tokens, self.normalise, self._min_count)
        if len(corpus.words) <= self.size:
            raise UserError(self._too_small(corpus))
        if np.diff(corpus.lines).all():
            raise UserError(
                "no line of the corpus has two words that are frequent enough, so none has a "
                "context. Give running text, with a sentence or a paragraph on each line."
            )
        log.info(
            "%s of %s distinct words occur %d times or more. They make up %.0f%% of %s tokens.",
            *(f"{len(corpus.words):,}", f"{len(corpus.frequencies):,}", self._min_count),
            *(
                100 * len(corpus.ids) / corpus.frequencies.total(),
                f"{corpus.frequencies.total():,}",
            ),
        )
        self.table = self.learn(corpus)

    def learn(self, corpus: Corpus) -> VectorTable:
        """A vector for each of the corpus's `words`."""
        raise NotImplementedError

    def export(self, folder: Path) -> None:
        export(self.table, folder)

    def _too_small(self, corpus: Corpus) -> str:
        counts = sorted(corpus.frequencies.values(), reverse=True)
        fits = [f"a size of at most {len(corpus.words) - 1}"] if len(corpus.words) > 1 else []
        if len(counts) > self.size:
            fits.append(f"a min_count of at most {counts[self.size]}")
        return (
            f"the corpus is too small. Among its {sum(counts):,} tokens, {len(corpus.words):,} "
            f"words occur {self._min_count} times or more, and it takes over {self.size}. "
            f"Give {' or '.join([*fits, 'more text'])}."
        )


class RandomVectors(Embedder):
    """The baseline: a random direction for each word that the other methods would know.

    Args:
        window: It changes nothing. A sweep can set it as it does for the others.
    """

    def __init__(
        self,
        size: Size = 100,
        window: Window = 5,
        min_count: PositiveInt = 10,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(size, min_count, normaliser)

    def learn(self, corpus: Corpus) -> VectorTable:
        return VectorTable(corpus.words, np.random.randn(len(corpus.words), self.size).astype("f4"))
