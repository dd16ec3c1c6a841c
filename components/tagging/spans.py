"""Between a plain string and a tagger's words: entities with character offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from statistics import fmean

import regex
from typing_extensions import TypedDict

from components.tagging.entities import entities, goes_on, parts
from components.text.splitting import BLANK_LINE
from components.text.tokenizers import TOKEN
from pipeline.errors import UserError

TextOrWords = str | list[str]
"""The offsets in a list of words are those in the words joined by spaces."""

_INITIALISM = r"(?:\p{L}\.){2,}(?!\p{L})"
_TOKENS = regex.compile(f"{_INITIALISM}|{TOKEN}", regex.V1)
_AT_POSSESSIVE = regex.compile(r"(['’][sS]$)")
_AT_ANY_JOINT = regex.compile(r"(['’][sS]$|[-‐‑'’])")


class Span(TypedDict):
    """An entity of a text. `end` is the character after its last."""

    label: str
    start: int
    end: int


class EntitySpan(TypedDict):
    """`text` is the input's `[start:end]`. `score` is the mean probability of its words' tags."""

    text: str
    label: str
    start: int
    end: int
    score: float


def entity_tokenizer(text: list[TextOrWords], *, split_words: bool = True) -> list[list[str]]:
    """As `word_tokenizer`, but split as entity data is: `U.S.` is one word, and `Merkel's` is two.

    An example that is a list of words passes unchanged.

    Args:
        split_words: Also split at each hyphen and apostrophe, as in `Oslo-based` and `l'Europe`. A
            ready model that was trained on whole words would then break up `Jean-Paul`.
    """
    joints = _AT_ANY_JOINT if split_words else _AT_POSSESSIVE
    return [list(_words(item, joints)) if isinstance(item, str) else item for item in text]


def entity_spans(
    text: list[TextOrWords],
    words: list[list[str]],
    tags: list[list[str]],
    tag_scores: list[list[float]],
) -> list[list[EntitySpan]]:
    """The entities of each text, each with its `text`, `label`, `start`, `end` and `score`.

    For an example that is a list of words, the offsets are in those words joined by spaces.
    """
    rows = zip(map(as_string, text), words, tags, tag_scores, strict=True)
    return [list(_scored_spans(*row)) for row in rows]


def span_tags(
    text: list[TextOrWords], words: list[list[str]], spans: list[list[Span] | None]
) -> list[list[str | None]]:
    """Gold spans as the IOB2 tags that a tagger learns from.

    A span that ends inside a word takes the whole word. Of spans that share a word, the longest
    stays. The words of an unlabelled text get no tags.
    """
    return [
        [None] * len(tokens) if gold is None else _tags(WordEdges(as_string(example), tokens), gold)
        for example, tokens, gold in zip(text, words, spans, strict=True)
    ]


def as_string(text: TextOrWords) -> str:
    """The string that offsets count in."""
    return text if isinstance(text, str) else " ".join(text)


class WordEdges:
    """Where each word starts and ends in its text."""

    def __init__(self, text: str, words: Sequence[str]) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        for word in words:
            if (start := text.find(word, self.ends[-1] if self.ends else 0)) < 0:
                raise UserError(f"'{word}' is not in its text. Give the words as it spells them.")
            self.starts.append(start)
            self.ends.append(start + len(word))

    def touched(self, start: int, end: int) -> range:
        """The words that have a character in that span."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def meet(self, start: int, end: int) -> bool:
        """Whether that span consists of whole words."""
        words = self.touched(start, end)
        return bool(words) and (self.starts[words[0]], self.ends[words[-1]]) == (start, end)

    def spans(self, tags: Sequence[str]) -> list[Span]:
        """The entities that the words' tags mark."""
        return [
            Span(label=kind, start=self.starts[first], end=self.ends[after - 1])
            for kind, first, after in entities(tags)
        ]


def _words(text: str, joints: regex.Pattern[str]) -> Iterator[str]:
    for token in _TOKENS.findall(text):
        is_compound = token[0].isalnum() and not token.isalnum()
        yield from filter(None, joints.split(token)) if is_compound else [token]


def _scored_spans(
    text: str, words: Sequence[str], tags: Sequence[str], scores: Sequence[float]
) -> Iterator[EntitySpan]:
    edges, tags = WordEdges(text, words), list(tags)
    for gap in BLANK_LINE.finditer(text):  # no entity goes on in the next paragraph
        word = bisect_left(edges.starts, gap.end())
        if 0 < word < len(tags) and goes_on(tags[word - 1], tags[word]):
            role, kind = parts(tags[word])
            tags[word] = f"{'S' if role == 'E' else 'B'}-{kind}"
    for kind, first, after in entities(tags):
        start, end, score = edges.starts[first], edges.ends[after - 1], fmean(scores[first:after])
        yield EntitySpan(text=text[start:end], label=kind, start=start, end=end, score=score)


def _tags(edges: WordEdges, spans: Sequence[Span]) -> list[str | None]:
    tags: list[str | None] = ["O"] * len(edges.starts)
    for span in sorted(spans, key=lambda span: span["start"] - span["end"]):
        words = edges.touched(span["start"], span["end"])
        if all(tags[word] == "O" for word in words):
            for word in words:
                tags[word] = f"{'I' if word > words.start else 'B'}-{span['label']}"
    return tags
