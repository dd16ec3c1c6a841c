"""Between a plain string and a tagger's words: entities with character offsets."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import regex
from typing_extensions import TypedDict

from components.tagging.entities import entities
from components.text.tokenizers import TOKEN
from pipeline.errors import UserError

_INITIALISM = r"(?:\p{L}\.){2,}(?!\p{L})"
_TOKENS = regex.compile(f"{_INITIALISM}|{TOKEN}", regex.V1)
_POSSESSIVE = regex.compile(r"(.+)(['’][sS])")


class EntitySpan(TypedDict):
    """`text` is the input's `[start:end]`. `score` is the mean probability of its words' tags."""

    text: str
    label: str
    start: int
    end: int
    score: float


def entity_tokenizer(text: list[str | list[str]]) -> list[list[str]]:
    """As `word_tokenizer`, but split as entity data is: `U.S.` is one word, and `Merkel's` is two.

    An example that is a list of words passes unchanged.
    """
    return [list(_words(example)) if isinstance(example, str) else example for example in text]


def entity_spans(
    text: list[str | list[str]],
    words: list[list[str]],
    tags: list[list[str]],
    tag_scores: list[list[float]],
) -> list[list[EntitySpan]]:
    """The entities of each text, each with its `text`, `label`, `start`, `end` and `score`.

    For an example that is a list of words, the offsets are in those words joined by spaces.
    """
    strings = (example if isinstance(example, str) else " ".join(example) for example in text)
    return [list(_spans(*row)) for row in zip(strings, words, tags, tag_scores, strict=True)]


def _words(text: str) -> Iterator[str]:
    for token in _TOKENS.findall(text):
        possessive = _POSSESSIVE.fullmatch(token)
        yield from possessive.groups() if possessive else [token]


def _spans(
    text: str, words: Sequence[str], tags: Sequence[str], scores: Sequence[float]
) -> Iterator[EntitySpan]:
    starts = list(_starts(text, words))
    for kind, first, after in entities(tags):
        start, end = starts[first], starts[after - 1] + len(words[after - 1])
        score = fmean(scores[first:after])
        yield EntitySpan(text=text[start:end], label=kind, start=start, end=end, score=score)


def _starts(text: str, words: Sequence[str]) -> Iterator[int]:
    position = 0
    for word in words:
        if (start := text.find(word, position)) < 0:
            raise UserError(f"'{word}' is not in its text. Give the words as the text spells them.")
        yield start
        position = start + len(word)
