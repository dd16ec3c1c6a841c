"""An n-gram model with interpolated Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from components.language_models.completion import Endings, LanguageModel
from components.language_models.scores import Scored
from components.language_models.vocabulary import EDGE, TextVocabulary
from pipeline.contracts import Estimator

_FILE = "ngrams.npz"


class _Order(NamedTuple):
    """The n-grams of one length.

    A context's key joins the number of the context one shorter with its farthest unit, and an
    n-gram's key the number of its context with its last unit. Both are sorted.

    Attributes:
        discounted: What each n-gram keeps of its context's probability.
        rest: What each context leaves to the shorter one.
    """

    contexts: np.ndarray
    rest: np.ndarray
    ngrams: np.ndarray
    discounted: np.ndarray


class NgramLm(LanguageModel, Estimator):
    """Interpolated Kneser-Ney. Each line stands alone.

    Args:
        vocabulary: `{ref: STEP}` of a `text_vocabulary`.
        order: The n.
        discount: Taken off each count. By default each length's is estimated from its counts.
    """

    def __init__(
        self,
        vocabulary: TextVocabulary,
        order: Annotated[int, Field(ge=2, le=12)] = 4,
        discount: Annotated[float, Field(gt=0, le=1)] | None = None,
    ) -> None:
        self.vocabulary, self._order, self._discount = vocabulary, order, discount
        self._size = len(vocabulary.units)

    def fit(self, text: list[str]) -> None:
        """Count. Below the top order, an n-gram counts the distinct units that come before it."""
        histories, units = self._places(self.vocabulary(text))
        numbers, levels = np.zeros(len(units), np.int64), []
        for farthest in histories.T:
            contexts, numbers = np.unique(numbers * self._size + farthest, return_inverse=True)
            keys = numbers * self._size + units
            levels.append((contexts, *np.unique(keys, return_index=True, return_inverse=True)))
        self._orders: list[_Order] = []
        counted = slice(None)
        for contexts, ngrams, first_places, ngram_at in reversed(levels):
            self._orders.insert(0, self._smoothed(contexts, ngrams, np.bincount(ngram_at[counted])))
            counted = first_places
        # A unit that training never showed, as the unknown one may be, still needs a chance.
        unigrams = np.bincount(units[counted], minlength=self._size).clip(1)
        self._unigrams = unigrams / unigrams.sum()

    def __call__(self, text: list[str]) -> list[Scored]:
        lines = self.vocabulary(text)
        logarithms = np.log(self._probabilities(*self._places(lines)))
        totals = np.add.reduceat(logarithms, np.cumsum([0, *(len(ids) - 1 for ids in lines[:-1])]))
        return list(map(self.vocabulary.scored, lines, totals.tolist()))

    def next_probabilities(self, text: str, endings: Endings = ((),)) -> np.ndarray:
        """[endings, units]."""
        before = self.vocabulary([text])[0][:-1][-self._order :].tolist()
        openings = [[*before, *ending] for ending in endings]
        last = self._places([np.array([*ids, EDGE]) for ids in openings])[0]
        histories = last[np.cumsum(list(map(len, openings))) - 1].repeat(self._size, 0)
        units = np.tile(np.arange(self._size), len(openings))
        return self._probabilities(histories, units).reshape(len(openings), -1)

    def save(self, folder: Path) -> None:
        np.savez(
            folder / _FILE, self._unigrams, *(part for order in self._orders for part in order)
        )

    def load(self, folder: Path) -> None:
        with np.load(folder / _FILE) as file:
            self._unigrams, *parts = (file[f"arr_{number}"] for number in range(len(file)))
        self._orders = [_Order(*parts[at : at + 4]) for at in range(0, len(parts), 4)]

    def _places(self, lines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For each unit to predict, those before it, the nearest first; and the unit itself."""
        padding = np.full(self._order - 2, EDGE)
        flat = np.concatenate([part for ids in lines for part in (padding, ids)])
        lengths = np.array([len(ids) - 1 for ids in lines])
        pads = (self._order - 1) * np.arange(1, len(lines) + 1).repeat(lengths)
        at = np.arange(lengths.sum()) + pads
        return np.stack([flat[at - back] for back in range(1, self._order)], 1), flat[at]

    def _smoothed(self, contexts: np.ndarray, ngrams: np.ndarray, counts: np.ndarray) -> _Order:
        once, twice = (counts == 1).sum(), (counts == 2).sum()
        discount = self._discount or (once / (once + 2 * twice) if once else 0.5)
        owners = ngrams // self._size
        totals = np.bincount(owners, counts)
        rest = discount * np.bincount(owners) / totals
        return _Order(contexts, rest, ngrams, (counts - discount) / totals[owners])

    def _probabilities(self, histories: np.ndarray, units: np.ndarray) -> np.ndarray:
        probabilities: np.ndarray = self._unigrams[units]
        numbers, is_known = np.zeros(len(units), np.int64), np.ones(len(units), bool)
        for order, farthest in zip(self._orders, histories.T, strict=True):
            numbers, has_context = _find(order.contexts, numbers * self._size + farthest)
            is_known &= has_context
            places, has_ngram = _find(order.ngrams, numbers * self._size + units)
            mixed = order.discounted[places] * has_ngram + order.rest[numbers] * probabilities
            probabilities = np.where(is_known, mixed, probabilities)
        return probabilities


def _find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return places, keys[places] == wanted
