"""Names for the groups of records that have no name of their own, such as a context.

A seed deals groups to folds by these names, and published scores rest on those folds, so the names
must never change. Whether two examples are the same text is for the engine's `fingerprint` to say.
"""

import hashlib
from collections.abc import Iterable

from components.text.normaliser import Normaliser

_normalise = Normaliser().word


def text_group(text: str) -> str:
    """The name of a text's group."""
    bare = "".join(text.casefold().replace("\ufeff", "").split())
    return hashlib.sha256(bare.encode(errors="surrogatepass")).hexdigest()[:24]


def sentence_group(words: Iterable[str]) -> str:
    """The name of a tokenized sentence's group."""
    return text_group("".join(map(_normalise, words)))
