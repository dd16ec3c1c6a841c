"""Text -> words. A list is taken to be words already, and passes unchanged."""

import sys

import regex

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
"""The scripts that put no space between words. Every task takes them a character at a time."""
WORD_LETTER = rf"[[\p{{L}}\p{{N}}_]--{UNSPACED}]"
"""A letter that joins its neighbours into a word. A pattern with it needs `regex.V1`."""
# Marks, soft hyphens and joiners belong to the word that they stand in.
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}]--{UNSPACED}--\u200b]*"
_WORD = rf"{_LETTERS}(?:(?:[-‐‑'’]|(?<=\d)[.,:](?=\d)){_LETTERS})*|{UNSPACED}\p{{M}}*"
_WORDS = regex.compile(_WORD, regex.V1)
TOKEN = rf"{_WORD}|\.{{2,}}|-{{2,}}|(?=[^\s\p{{C}}])\X"
"""A word or a punctuation mark. It needs `regex.V1` too."""
_TOKENS = regex.compile(TOKEN, regex.V1)


def word_tokenizer(text: list[str | list[str]], *, punctuation: bool = True) -> list[list[str]]:
    """Words, numbers and punctuation marks, in any script.

    A hyphen or an apostrophe inside a word stays in it. In a script without spaces, such as
    Chinese or Thai, each character is a token. An example that is a list of words passes unchanged.

    Args:
        punctuation: False leaves it out.
    """
    split = (_TOKENS if punctuation else _WORDS).findall
    return [_shared(split(example)) if isinstance(example, str) else example for example in text]


def whitespace_tokenizer(text: list[str | list[str]]) -> list[list[str]]:
    """For text that is tokenized already. An example that is a list of words passes unchanged."""
    return [_shared(example.split()) if isinstance(example, str) else example for example in text]


def token_starts(text: str) -> list[int]:
    """Where each of `word_tokenizer`'s tokens begins."""
    return [match.start() for match in _TOKENS.finditer(text)]


def _shared(tokens: list[str]) -> list[str]:
    """One string for each distinct word, or a corpus would take ten times the memory."""
    return list(map(sys.intern, tokens))
