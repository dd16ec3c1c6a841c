"""The baseline that only counts."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from components.tagging.entities import tag_coverage
from pipeline.contracts import Estimator, LabelCoverage
from pipeline.errors import UserError

_FILE = "tags.json"


class MajorityTagger(Estimator):
    """Gives a word the tag that it had most often in training, or else the commonest of all.

    Args:
        by_word: False gives every word the commonest tag.
    """

    def __init__(self, by_word: bool = True) -> None:
        self._by_word = by_word

    def fit(self, words: list[list[str]], tags: list[list[str | None]]) -> None:
        overall: Counter[str] = Counter()
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for sentence, of_sentence in zip(words, tags, strict=True):
            for word, tag in zip(sentence, of_sentence, strict=True):
                if tag:
                    overall[tag] += 1
                    counts[word][tag] += 1
        if not overall:
            raise UserError(
                "no word of the training data has a tag. Check the columns in `fit_on`."
            )
        self._usual = overall.most_common(1)[0][0]
        self._tag_of = {w: c.most_common(1)[0][0] for w, c in counts.items() if self._by_word}

    def __call__(self, words: list[list[str]]) -> list[list[str]]:
        return [[self._tag_of.get(word, self._usual) for word in sentence] for sentence in words]

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the tags in its last column."""
        if self._by_word:
            yield tag_coverage(columns[-1] or (), [self._usual, *self._tag_of.values()])

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps([self._usual, self._tag_of]))

    def load(self, folder: Path) -> None:
        self._usual, self._tag_of = json.loads((folder / _FILE).read_bytes())
