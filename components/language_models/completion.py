"""The likeliest next words, also for one that is half typed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from pydantic import PositiveInt

from components.language_models.vocabulary import TextVocabulary
from pipeline.contracts import Component, Transform

_LAST_WORD = regex.compile(r"(?r)(\s*)(\w(?:[\w'’-]*))?$")
_LETTERS = regex.compile(r"[\w'’-]+")
_MOST_PIECES, _BEAM = 30, 24
MOST_CONTEXT = 200

Endings = Sequence[Sequence[int]]


class LanguageModel(Component):
    """What `next_words` needs of a model. These defaults suit one that has a `text_vocabulary`."""

    vocabulary: TextVocabulary

    @property
    def by_words(self) -> bool:
        """Whether its units are whole words."""
        return self.vocabulary.by_words

    @property
    def pieces(self) -> list[str]:
        """The text of each unit. A line's end is a line break, and other special ones are empty."""
        return ["\n", *self.vocabulary.units[1:]]

    def spelling(self, word: str) -> str:
        """A word as its units spell it."""
        return self.vocabulary.normalise(word)

    def next_probabilities(self, text: str, endings: Endings = ((),)) -> np.ndarray:
        """[endings, units]: what follows a line that begins with `text` and then each ending."""
        raise NotImplementedError


class Completed(NamedTuple):
    """For each text, the likeliest first."""

    words: list[list[str]]
    probabilities: list[list[float]]


class NextWords(Transform):
    """Completes the word that a text ends in; or after a space or a mark, gives the next one.

    A probability is that of the whole word, after the words before it. A model of characters or
    subwords is searched with a beam.

    Args:
        model: `{ref: STEP}` of a language model that reads forward.
        count: How many words.
    """

    def __init__(self, model: LanguageModel, count: PositiveInt = 10) -> None:
        self._model, self._count = model, count

    def __call__(self, text: list[str]) -> Completed:
        ranked = [dict(self._complete(opening).most_common(self._count)) for opening in text]
        return Completed([[*words] for words in ranked], [[*words.values()] for words in ranked])

    def _complete(self, text: str) -> Counter[str]:
        last = _LAST_WORD.search(text)
        assert last is not None
        before, typed = text[: last.start()], self._model.spelling(last[2] or "")
        if not self._model.by_words:
            follows_a_space = before and (last[1] or not typed)
            return self._search(before, f" {typed}" if follows_a_space else typed)
        pairs = zip(self._pieces, self._model.next_probabilities(before)[0].tolist(), strict=True)
        return Counter({w: p for w, p in pairs if w.startswith(typed) and w[:1].isalnum()})

    def _search(self, before: str, typed: str) -> Counter[str]:
        """Each way to spell a word adds its probability, times that of the word ending there."""
        found: Counter[str] = Counter()
        beam: list[tuple[float, str, list[int]]] = [(1.0, "", [])]
        for _ in range(_MOST_PIECES):
            rows = self._model.next_probabilities(before, [ids for _, _, ids in beam])
            longer = []
            for (probability, text, ids), row in zip(beam, rows, strict=True):
                if text.strip()[:1].isalnum() and text.startswith(typed):
                    found[text.strip()] += probability * float(row[self._enders].sum())  # type: ignore[assignment]
                allowed = self._allowed(text, typed)
                for unit in allowed[np.argsort(-row[allowed])[:_BEAM]].tolist():
                    longer.append(
                        (probability * float(row[unit]), text + self._pieces[unit], [*ids, unit])
                    )
            ranked = found.most_common(self._count)
            floor = ranked[-1][1] if len(ranked) == self._count else 0
            if not (
                beam := sorted(
                    (candidate for candidate in longer if candidate[0] > floor), reverse=True
                )[:_BEAM]
            ):
                break
        return found

    def _allowed(self, text: str, typed: str) -> np.ndarray:
        """The units that keep `text` on its way to a word that begins as `typed`."""
        if not (rest := typed[len(text) :]):
            return self._continuers
        fits = (
            unit
            for unit, piece in enumerate(self._pieces)
            if piece
            and (
                rest.startswith(piece)
                or (piece.startswith(rest) and _LETTERS.fullmatch(piece[len(rest) :]))
            )
        )
        return np.fromiter(fits, np.int64)

    @cached_property
    def _pieces(self) -> list[str]:
        return self._model.pieces

    @cached_property
    def _continuers(self) -> np.ndarray:
        return np.flatnonzero([bool(_LETTERS.fullmatch(piece)) for piece in self._pieces])

    @cached_property
    def _enders(self) -> np.ndarray:
        """A piece of one letter's bytes is neither."""
        return np.flatnonzero(
            [bool(regex.match(r"[^\w'’\ufffd-]", piece)) for piece in self._pieces]
        )
