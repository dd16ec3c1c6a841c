"""Ranking by sentence vectors."""

import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from components.encoders.sentence_encoder import SentenceEncoder
from components.retrieval.passages import Passage
from components.retrieval.ranking import Among, Ranker, texts_of
from components.text.splitting import sentences
from pipeline.contracts import Estimator

log = logging.getLogger(__name__)

_ARRAYS = ("vectors", "keys", "starts")
_SCORES_AT_ONCE = 2**26


class VectorIndex(Ranker, Estimator):
    """Ranks passages by the cosine of their vectors with the question's, exactly.

    Its files are memory-mapped. Training with `--overwrite` embeds only the texts that are new.

    Args:
        encoder: A `sentence_encoder`.
        by_sentence: Embed each sentence, and give a passage the score of its best. That suits an
            encoder that was trained on sentences.
        question_prefix: By default the encoder's own prompt for queries, such as E5's `query: `.
        passage_prefix: Likewise for documents.
    """

    format_1_defaults: ClassVar = {"question_prefix": "", "passage_prefix": ""}

    vectors: np.ndarray
    keys: np.ndarray
    """A checksum of each vector's text."""
    starts: np.ndarray
    """Each passage's first vector."""

    def __init__(
        self,
        encoder: SentenceEncoder,
        window: PositiveInt = 10,
        by_sentence: bool = True,
        question_prefix: str | None = None,
        passage_prefix: str | None = None,
    ) -> None:
        self.window, self.by_sentence, self._encoder = window, by_sentence, encoder
        prompt = encoder.pooler.prompt
        self._question_prefix = prompt("query") if question_prefix is None else question_prefix
        self._passage_prefix = (
            prompt("document", "passage", "corpus") if passage_prefix is None else passage_prefix
        )
        self.vectors, self.keys = np.zeros((0, encoder.size), np.float32), np.zeros(0, "V16")

    def of_questions(self, questions: list[str]) -> np.ndarray:
        """The vectors of the questions, as [questions, size]."""
        return self._encoder.matrix(
            [question.strip() for question in questions], self._question_prefix
        )

    def of_passages(self, texts: list[str]) -> np.ndarray:
        """The vectors of the passages, as [texts, size]."""
        return self._encoder.matrix(texts, self._passage_prefix)

    def reuse(self, folder: Path) -> None:
        """`fit` takes what it can of these vectors."""
        self.load(folder)

    def fit(self, passages: list[list[Passage]]) -> None:
        units = [sentences(text) if self.by_sentence else [text] for text in texts_of(passages)]
        texts = [text for of_passage in units for text in of_passage]
        keys = [hashlib.blake2s(ascii(text).encode(), digest_size=16).digest() for text in texts]
        earlier = self._earlier_rows(texts, keys)
        new = np.flatnonzero(earlier < 0)
        log.info("Embedding %s of %s texts.", f"{len(new):,}", f"{len(texts):,}")
        vectors = np.empty((len(texts), self._encoder.size), np.float32)
        vectors[earlier >= 0] = self.vectors[earlier[earlier >= 0]]
        vectors[new] = self.of_passages([texts[row] for row in new])
        self.vectors, self.keys = vectors, np.array(keys, "V16")
        self.starts = np.cumsum([0, *map(len, units)])[:-1]

    def scores(self, questions: list[str], among: Among) -> Iterator[np.ndarray]:
        asked = self.of_questions(questions)
        if among is not None:
            ends = np.append(self.starts[1:], len(self.vectors))
            for vector, numbers in zip(asked, among, strict=True):
                by_passage = (
                    self.vectors[self.starts[number] : ends[number]] for number in numbers
                )
                yield np.array([(rows @ vector).max() for rows in by_passage], np.float32)
            return
        step = max(1, _SCORES_AT_ONCE // len(self.vectors))
        for start in range(0, len(asked), step):
            cosines = asked[start : start + step] @ self.vectors.T
            yield from np.maximum.reduceat(cosines, self.starts, axis=1)

    def save(self, folder: Path) -> None:
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name))

    def load(self, folder: Path) -> None:
        for name in _ARRAYS:
            setattr(self, name, np.load(folder / f"{name}.npy", mmap_mode="r"))

    def _earlier_rows(self, texts: list[str], keys: list[bytes]) -> np.ndarray:
        """Where each text's vector is among the reused ones, or -1."""
        row_of = {key: row for row, key in enumerate(self.keys.tolist())}
        rows = np.array([row_of.get(key, -1) for key in keys], np.int64)
        if (known := np.flatnonzero(rows >= 0)).size:
            # The model behind a Hub name can change, and then none of its vectors holds.
            now, then = self.of_passages([texts[known[0]]])[0], self.vectors[rows[known[0]]]
            if now.shape == then.shape and now @ then > 0.999:
                return rows
        self.vectors = np.zeros((0, self._encoder.size), np.float32)
        return np.full(len(keys), -1)
