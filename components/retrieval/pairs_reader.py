"""The reader that makes a ranker's training pairs of a QA set."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import NonNegativeInt

from components.retrieval.bm25 import Bm25
from components.retrieval.passages import Passage
from components.retrieval.ranking import IRRELEVANT, RELEVANT, best
from components.text.formats.files import TextEncoding, TextFileReader
from components.text.formats.squad import read_questions
from components.text.groups import text_group
from pipeline.contracts import Record

_SPARE_CANDIDATES = 20


class QaPairsReader(TextFileReader):
    """Each answerable question of a SQuAD file with its paragraph, and with others of the file.

    `text` is the pair of a question and a paragraph, and `label` is `relevant` or `irrelevant`.
    A paragraph that holds the answer's text is never a negative.

    Args:
        hard_negatives: For each question, how many of the others that BM25 ranks highest.
        random_negatives: And how many at random.
    """

    columns = ("text", "label")

    def __init__(
        self,
        hard_negatives: NonNegativeInt = 1,
        random_negatives: NonNegativeInt = 1,
        encoding: TextEncoding | None = None,
    ) -> None:
        super().__init__(encoding)
        self._hard, self._random = hard_negatives, random_negatives

    def read(self, path: Path) -> Iterator[Record]:
        """A question's pairs are in the group of its own paragraph."""
        questions = [entry for entry in read_questions(path, self.encoding) if entry.answers]
        by_group = {text_group(text): text for text in dict.fromkeys(q.context for q in questions)}
        groups, texts = list(by_group), list(by_group.values())
        if not questions:
            return
        index, rng, lowered = Bm25(), random.Random(0), [text.lower() for text in texts]
        index.fit([[Passage(text, "", 0) for text in texts]])
        ranked = index.scores([entry.question for entry in questions], None)
        for entry, scores in zip(questions, ranked, strict=True):
            group, negatives = text_group(entry.context), list[int]()
            answers = [text.strip().lower() for text, _ in entry.answers]
            drawn = rng.sample(range(len(texts)), min(len(texts), self._random + _SPARE_CANDIDATES))
            hardest = best(scores, self._hard + _SPARE_CANDIDATES).tolist()
            for count, candidates in ((self._hard, hardest), (self._random, drawn)):
                fresh = (n for n in candidates if groups[n] != group and n not in negatives)
                wrong = (n for n in fresh if not any(answer in lowered[n] for answer in answers))
                negatives += list(islice(wrong, count))
            pairs = [(group, entry.context, RELEVANT)]
            pairs += [(groups[n], texts[n], IRRELEVANT) for n in negatives]
            for number, (shown, paragraph, label) in enumerate(pairs):
                values = {"text": (entry.question, paragraph), "label": label}
                yield Record(
                    f"{entry.id}/{number}", group, values, borrows=[shown], text=entry.context
                )
