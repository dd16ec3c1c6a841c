"""Vectors that were made elsewhere, or earlier."""

from functools import cached_property
from pathlib import Path

from pydantic import PositiveInt

from components.embeddings.word2vec_format import export, read_vectors
from components.encoders.word_vectors import WORDS_FILE, VectorTable, WordVectors
from components.text.normaliser import Normaliser
from pipeline.errors import UserError


class VectorFile(WordVectors):
    """Ready-made vectors, wherever an embedder can stand. The run keeps a copy.

    Args:
        path: A file in word2vec's text format, with or without the first line; in its binary
            format, named `.bin`; or the run of an embedder.
        limit: Read only this many words from the top of a file.
    """

    def __init__(
        self, path: Path, limit: PositiveInt | None = None, normaliser: Normaliser | None = None
    ) -> None:
        super().__init__(normaliser)
        self._path, self._limit = path, limit

    @cached_property
    def table(self) -> VectorTable:  # type: ignore[override]
        """Read when first needed, so a run that has its copy never looks for the file."""
        if not self._path.exists():
            raise UserError(f"{self._path} does not exist. Correct the path.")
        return table_at(self._path, self._limit)

    def export(self, folder: Path) -> None:
        """In word2vec's two formats."""
        export(self.table, folder)


def table_at(path: Path, limit: int | None = None) -> VectorTable:
    """The vectors of a file, a run, or one step's folder in a run."""
    if not path.is_dir():
        return read_vectors(path, limit)
    found = [*path.glob(WORDS_FILE), *sorted(path.glob(f"model/**/{WORDS_FILE}"))]
    if len(found) != 1:
        listed = ", ".join(str(file.parent) for file in found) or "none; is it a finished run?"
        raise UserError(f"{path} does not hold exactly one set of vectors. Name one of: {listed}")
    return VectorTable.read(found[0].parent)
