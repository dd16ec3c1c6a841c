"""Boosted trees over the vectors of a question and a passage (Syromyatnikov and Tsurkan)."""

import importlib
import importlib.util
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from components.retrieval.ranking import IRRELEVANT, RELEVANT, Among, Ranker
from components.retrieval.vector_index import VectorIndex
from pipeline.contracts import Estimator, Transform
from pipeline.errors import UserError

_FILE = "trees.json"
_PAIRS_AT_ONCE = 8192

Pair = tuple[str, str]
"""A question and a passage."""


class XgboostRanker(Ranker, Estimator):
    """Ranks passages by XGBoost's probability that they are relevant. The defaults are the paper's.

    Args:
        index: `{ref: STEP}` of a `vector_index` with one vector for each passage.
        trees: How many.
        depth: Of each tree.
        learning_rate: Each tree's weight.
        subsample: The share of the pairs that a tree sees.
        compare: Give the trees the vectors' difference and product too. From the two vectors alone,
            as published, shallow trees tell less well whether they match.
    """

    def __init__(
        self,
        index: VectorIndex,
        window: PositiveInt = 50,
        trees: PositiveInt = 1500,
        depth: PositiveInt = 3,
        learning_rate: PositiveFloat = 0.1,
        subsample: Annotated[float, Field(gt=0, le=1)] = 0.8,
        compare: bool = False,
    ) -> None:
        if index.by_sentence:
            raise UserError("it needs one vector for each passage. Set by_sentence: false.")
        self._index, self.window, self._trees, self._compare = index, window, trees, compare
        self._options = {"max_depth": depth, "eta": learning_rate, "subsample": subsample}
        self._xgboost = importlib.import_module("xgboost")

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        if not importlib.util.find_spec("xgboost"):
            yield 'XGBoost is not installed. Run: pip install ".[xgboost]"'

    def fit(self, text: list[Pair], label: list[str]) -> None:
        if set(label) != {RELEVANT, IRRELEVANT}:
            raise UserError(f"its pairs need just the labels '{RELEVANT}' and '{IRRELEVANT}'.")
        features = self._features(*self._embedded(text))
        pairs = self._xgboost.QuantileDMatrix(features, [gold == RELEVANT for gold in label])
        options = {"objective": "binary:logistic", "seed": np.random.randint(2**31)}
        self._model = self._xgboost.train(self._options | options, pairs, self._trees)

    def of_pairs(self, pairs: list[Pair]) -> np.ndarray:
        """The probability of each pair of texts."""
        return self._probabilities(*self._embedded(pairs))

    def scores(self, questions: list[str], among: Among) -> Iterator[np.ndarray]:
        for row, vector in enumerate(self._index.of_questions(questions)):
            passages = self._index.vectors if among is None else self._index.vectors[among[row]]
            yield self._probabilities(np.broadcast_to(vector, passages.shape), passages)

    def save(self, folder: Path) -> None:
        self._model.save_model(folder / _FILE)

    def load(self, folder: Path) -> None:
        self._model = self._xgboost.Booster(model_file=folder / _FILE)

    def _embedded(self, pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray]:
        if any(isinstance(pair, str) for pair in pairs):
            raise UserError("it takes pairs of a question and a passage, and got single texts.")
        questions, passages = map(list, zip(*pairs, strict=True))
        return self._index.of_questions(questions), self._index.of_passages(passages)

    def _features(self, questions: np.ndarray, passages: np.ndarray) -> np.ndarray:
        compared = [abs(questions - passages), questions * passages] if self._compare else []
        return np.hstack([questions, passages, *compared])

    def _probabilities(self, questions: np.ndarray, passages: np.ndarray) -> np.ndarray:
        found = np.empty(len(passages), np.float32)
        for start in range(0, len(passages), _PAIRS_AT_ONCE):
            rows = slice(start, start + _PAIRS_AT_ONCE)
            found[rows] = self._model.inplace_predict(
                self._features(questions[rows], passages[rows])
            )
        return found


class XgboostPairs(Transform):
    """Labels pairs of a question and a passage, so that the trees can be scored as a classifier.

    Args:
        ranker: `{ref: STEP}` of an `xgboost_ranker`.
    """

    def __init__(self, ranker: XgboostRanker) -> None:
        self._ranker = ranker

    def __call__(self, text: list[Pair]) -> list[str]:
        probabilities = self._ranker.of_pairs(text)
        return [RELEVANT if probability >= 0.5 else IRRELEVANT for probability in probabilities]
