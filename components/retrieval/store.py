"""The passages' texts and places, by their numbers."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from components.retrieval.passages import Passage
from components.retrieval.ranking import Hits
from pipeline.contracts import Estimator
from pipeline.errors import UserError

_DOCUMENTS_FILE, _TEXTS_FILE, _PLACES_FILE = "documents.json", "texts.npy", "places.npy"


class Found(NamedTuple):
    """For each question, what its hits stand for."""

    passages: list[list[Passage]]
    passage_texts: list[list[str]]


class PassageStore(Estimator):
    """Keeps the passages, and looks up those that a ranker found. Its files are memory-mapped."""

    def fit(self, passages: list[list[Passage]]) -> None:
        """Number them as every index does: in order."""
        self._documents = [
            of_document[0].document if of_document else "" for of_document in passages
        ]
        texts, places = bytearray(), []
        for number, of_document in enumerate(passages):
            for text, _, start in of_document:
                first = len(texts)
                texts += text.encode(errors="surrogatepass")
                places += [first, len(texts), number, start]
        self._texts = np.frombuffer(texts, np.uint8)
        self._places = np.array(places, np.int64).reshape(-1, 4)

    def __call__(self, hits: list[Hits]) -> Found:
        if any(found.total != len(self._places) for found in hits):
            raise UserError("the ranker indexed other passages. Fit both on the same sets.")
        passages = [[self._passage(number) for number in found.numbers] for found in hits]
        return Found(
            passages, [[passage.text for passage in of_question] for of_question in passages]
        )

    def save(self, folder: Path) -> None:
        """Write the names, the texts end to end, and where each is."""
        (folder / _DOCUMENTS_FILE).write_text(json.dumps(self._documents))
        np.save(folder / _TEXTS_FILE, self._texts)
        np.save(folder / _PLACES_FILE, self._places)

    def load(self, folder: Path) -> None:
        self._documents = json.loads((folder / _DOCUMENTS_FILE).read_bytes())
        self._texts = np.load(folder / _TEXTS_FILE, mmap_mode="r")
        self._places = np.load(folder / _PLACES_FILE, mmap_mode="r")

    def _passage(self, number: int) -> Passage:
        first, end, document, start = self._places[number].tolist()
        text = self._texts[first:end].tobytes().decode(errors="surrogatepass")
        return Passage(text, self._documents[document], start)
