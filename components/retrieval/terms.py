"""Text -> the terms that BM25 matches."""

from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from components.text.normaliser import Normaliser
from components.text.tokenizers import UNSPACED
from pipeline.contracts.fingerprint import normalize_unicode

_RUNS = regex.compile(rf"{UNSPACED}+|[[\p{{L}}\p{{N}}\p{{M}}\u00ad]--{UNSPACED}]+", regex.V1)
_IS_UNSPACED = regex.compile(UNSPACED).match
_IS_CYRILLIC = regex.compile(r"\p{Cyrillic}").match
# Snowball has no Ukrainian. With these letters, most of its endings are Russian ones.
_AS_RUSSIAN = str.maketrans("іїєґё", "ииеге")


class Terms:
    """Stems, however short; and for a script without spaces, its characters and their pairs."""

    def __init__(self, language: str | None) -> None:
        self._normalise = Normaliser().word
        self._stemmers = language and (Stemmer.Stemmer(language), Stemmer.Stemmer("russian"))
        self._of_chunk = lru_cache(2**20)(self._chunk_terms)

    def __call__(self, text: str) -> list[str]:
        return [term for chunk in text.split() for term in self._of_chunk(chunk)]

    def _chunk_terms(self, chunk: str) -> list[str]:
        plain = normalize_unicode("NFKC", chunk).replace("ʼ", "'")  # Ukrainian has both
        return [term for run in _RUNS.findall(plain) for term in self._terms(run)]

    def _terms(self, run: str) -> list[str]:
        if _IS_UNSPACED(run):
            return [*run, *map("".join, pairwise(run))]
        word = self._normalise(run)
        if not self._stemmers:
            return [word]
        usual, russian = self._stemmers
        if _IS_CYRILLIC(word):
            return [russian.stemWord(word.translate(_AS_RUSSIAN))]
        return [usual.stemWord(word)]
