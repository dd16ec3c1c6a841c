"""One spelling for the ways in which a word gets typed."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated

import regex
from pydantic import Field

from pipeline.contracts import Transform
from pipeline.contracts.fingerprint import normalize_unicode

Letter = Annotated[str, Field(min_length=1, max_length=1)]

_LATIN = "aceijopsxyABCEHIJKMOPSTXY" + "öÖäÄëËïÏăĂĕĔÿüÜçÇəƏɵƟh"
_CYRILLIC = "асеіјорѕхуАВСЕНІЈКМОРЅТХУ" + "ӧӦӓӒёЁїЇӑӐӗӖӱӱӰҫҪәӘөӨһ"
_STRESSED_LATIN = dict(zip("áéóýÁÉÓÝ", "аеоуАЕОУ", strict=True))
_GREEK = dict(zip("γΥθΘοΟ", "үҮөӨоО", strict=True))
_TO_CYRILLIC = dict(zip(_LATIN, _CYRILLIC, strict=True)) | _STRESSED_LATIN | _GREEK
_TO_LATIN = dict(zip(_CYRILLIC, _LATIN, strict=True))

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_TYPOGRAPHIC = str.maketrans("‐‑’ʼ", "--''")
_STRESS = regex.compile(r"(?<=\p{Cyrillic})\u0301+")
_RUN_OF_LETTERS = regex.compile(r"[\p{L}\u0301]+")
_IS_CYRILLIC = regex.compile(r"\p{Cyrillic}").search


class Normaliser(Transform):
    """Folds look-alike letters, stress marks and invisible characters, and by default the case.

    A word that mixes Cyrillic with Latin or Greek look-alikes, as Komi `кöр` and Buryat `hайн` do,
    becomes all Cyrillic. A word in one script keeps its letters.

    Args:
        lowercase: False keeps the letter case.
        letters: More look-alikes, or other readings of them: `{H: Һ}` for Buryat.
    """

    def __init__(self, lowercase: bool = True, letters: Mapping[Letter, Letter] | None = None):
        self._lowercase = lowercase
        self._to_cyrillic = _TO_CYRILLIC | dict(letters or {})
        self.word = lru_cache(2**18)(self._word)

    def __call__(self, tokens: list[list[str]]) -> list[list[str]]:
        return [list(map(self.word, row)) for row in tokens]

    def _word(self, word: str) -> str:
        if not word.isascii():
            word = _unstressed(word.translate(_INVISIBLE | _TYPOGRAPHIC) or word)
            word = _unstressed(_RUN_OF_LETTERS.sub(self._in_one_script, word))
        return word.lower() if self._lowercase else word

    def _in_one_script(self, match: regex.Match[str]) -> str:
        """Each side of a hyphen is taken alone, so `IBM-ын` keeps its Latin."""
        run = match[0]
        foreign = [letter for letter in run if letter.isalpha() and not _IS_CYRILLIC(letter)]
        if foreign and _IS_CYRILLIC(run):
            if all(letter in self._to_cyrillic for letter in foreign):
                return "".join(self._to_cyrillic.get(letter, letter) for letter in run)
            if not _IS_CYRILLIC(latin := "".join(_TO_LATIN.get(letter, letter) for letter in run)):
                return latin
        return run


def _unstressed(word: str) -> str:
    """Composing comes first, since in Macedonian `ѓ` the same mark makes a letter."""
    return _STRESS.sub("", normalize_unicode("NFC", word))
