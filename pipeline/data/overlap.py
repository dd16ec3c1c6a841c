"""Which examples repeat others. A run keeps the index of what it saw, in `groups.bin`."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pipeline.contracts import Record
from pipeline.contracts.fingerprint import sentence_fingerprints
from pipeline.runs.seen_examples import CHECKSUM_BYTES

SHORTEST_DISTINCTIVE_TEXT = 16
"""In letters. A shorter sentence, such as a greeting, recurs by chance."""
SHORTEST_DISTINCTIVE_ID = 16
"""Two files share a shorter id, such as `1`, by chance."""
_POSITION_IN_FILE = re.compile(r"[:#]\d+$")

TRAINED, VALIDATED = "", "validated "
"""The uses that one set of checksums keeps apart."""


class _Sentence(NamedTuple):
    as_text: bytes
    as_sentence: bytes
    is_distinctive: bool


class _Text(NamedTuple):
    whole: bytes
    sentences: list[_Sentence]
    is_distinctive: bool


class ExampleIndex:
    """Checksums of some examples' groups, ids, texts and sentences. It holds none of the text."""

    def __init__(self, checksums: set[bytes] | None = None, use: str = TRAINED) -> None:
        self.checksums = set() if checksums is None else checksums
        self._use = use

    @classmethod
    def of(
        cls, records: Iterable[Record], with_borrowed: bool = False, use: str = TRAINED
    ) -> "ExampleIndex":
        """The index of `records`; `with_borrowed`, also of the groups whose text they borrow."""
        names: set[str] = set()
        checksums: set[bytes] = set()
        for record in records:
            names.update((record.group, *record.borrows) if with_borrowed else [record.group])
            if _has_distinctive_id(record):
                names.add(f"id {record.id}")
            if record.text:
                text = _text_checksums(use, record.text)
                checksums.add(text.whole)
                checksums.update(sentence.as_sentence for sentence in text.sentences)
        return cls(checksums.union(_checksum(use + name) for name in names), use)

    def has_example(self, record: Record) -> bool:
        """Whether it has the record's group or text, or either text lies within the other."""
        known = self.checksums
        if _checksum(self._use + record.group) in known:
            return True
        if not record.text:
            return False
        whole, sentences, is_distinctive = _text_checksums(self._use, record.text)
        lies_within = is_distinctive and all(
            sentence.as_sentence in known for sentence in sentences
        )
        holds_another = any(
            sentence.is_distinctive and sentence.as_text in known for sentence in sentences
        )
        return whole in known or lies_within or holds_another

    def has_any_sentence(self, record: Record) -> bool:
        """Whether it has any distinctive sentence of the record."""
        sentences = _text_checksums(self._use, record.text).sentences if record.text else []
        return any(
            sentence.is_distinctive and sentence.as_sentence in self.checksums
            for sentence in sentences
        )

    def has_id(self, record: Record) -> bool:
        """Whether it has the record's id, as it does for a translation of one of its examples."""
        name = f"{self._use}id {record.id}"
        return _has_distinctive_id(record) and _checksum(name) in self.checksums


def _has_distinctive_id(record: Record) -> bool:
    return len(record.id) >= SHORTEST_DISTINCTIVE_ID and not _POSITION_IN_FILE.search(record.id)


@lru_cache(2**16)  # the questions on one context all have its text
def _text_checksums(use: str, text: str) -> _Text:
    fingerprints = sentence_fingerprints(text)
    sentences = [
        _Sentence(
            _checksum(f"{use}text {fingerprint}"),
            _checksum(f"{use}sentence {fingerprint}"),
            len(fingerprint) >= SHORTEST_DISTINCTIVE_TEXT,
        )
        for fingerprint in fingerprints
    ]
    whole = "".join(fingerprints)
    return _Text(
        _checksum(f"{use}text {whole}"), sentences, len(whole) >= SHORTEST_DISTINCTIVE_TEXT
    )


def _checksum(name: str) -> bytes:
    return hashlib.blake2s(ascii(name).encode(), digest_size=CHECKSUM_BYTES).digest()
