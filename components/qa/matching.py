"""How a predicted answer is compared with a gold one, by SQuAD's rules and by MLQA's."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import regex

from components.text.tokenizers import UNSPACED

Words = list[str]
Measure = Callable[[Words, Words], float]

_ASCII_PUNCTUATION = frozenset(string.punctuation)
_HAN = regex.compile("[\u4e00-\u9fa5]")  # as MLQA's script has it
_UNSPACED_CHARACTER = regex.compile(rf"{UNSPACED}\p{{M}}*")
_UNSPACED_BUT_NOT_HAN = regex.compile(rf"(?!\p{{Han}}){UNSPACED}")
_ANY_LANGUAGE = "und"
# MLQA's languages that it splits at spaces alone, with the articles it drops.
_ARTICLES = {
    "en": r"\b(a|an|the)\b",
    "es": r"\b(un|una|unos|unas|el|la|los|las)\b",
    "de": r"\b(ein|eine|einen|einem|eines|einer|der|die|das|den|dem|des)\b",
    "vi": r"\b(của|là|cái|chiếc|những)\b",
    "ar": "ال",  # anywhere in a word, as in the official script
    "hi": r"(?!)",
}


def squad_words(text: str) -> Words:
    """Lower-cased words without ASCII punctuation and English articles."""
    kept = "".join(char for char in text.lower() if char not in _ASCII_PUNCTUATION)
    return re.sub(_ARTICLES["en"], " ", kept).split()


def mlqa_words(text: str, language: str) -> Words:
    """Lower-cased words without any punctuation and the language's articles.

    In Chinese each Chinese character is a word. In a language that MLQA lacks, so is each
    character of any script without spaces, such as kana or Thai.
    """
    kept = "".join(
        char
        for char in text.lower()
        if char not in _ASCII_PUNCTUATION and not unicodedata.category(char).startswith("P")
    )
    if language in _ARTICLES:
        return re.sub(_ARTICLES[language], " ", kept).split()
    return (_HAN if language == "zh" else _UNSPACED_CHARACTER).sub(r" \g<0> ", kept).split()


def rules_for(language: str | None, texts: Sequence[str]) -> str:
    """The code whose rules apply: `zh` for `zh-TW`; with no language, by the script."""
    if language:
        return re.split(r"[-_]", language.strip().lower())[0]
    if any(map(_UNSPACED_BUT_NOT_HAN.search, texts)):
        return _ANY_LANGUAGE
    return "zh" if any(map(_HAN.search, texts)) else "en"


def exact_match(predicted: Words, gold: Words) -> float:
    """1 if the words are the same, else 0."""
    return float(predicted == gold)


def f1(predicted: Words, gold: Words) -> float:
    """The harmonic mean of precision and recall over words; 0 if none is shared."""
    shared = (Counter(predicted) & Counter(gold)).total()
    return 2 * shared / (len(predicted) + len(gold)) if shared else 0.0


def best_match(measure: Measure, predicted: Words, golds: list[Words], may_abstain: bool) -> float:
    """The best score against any gold answer, from 0 to 1.

    With `may_abstain`, SQuAD 2.0's rule holds: golds without words don't count, and where no gold
    is left, only an empty prediction is right.
    """
    if may_abstain:
        golds = [gold for gold in golds if gold]
    return max((measure(predicted, gold) for gold in golds), default=float(not predicted))
