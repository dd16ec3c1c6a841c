"""Vectors that were made elsewhere, or earlier."""

from functools import cached_property
from pathlib import Path

from pydantic import PositiveInt

from components.embeddings.word2vec_format import export, read_vectors
from components.encoders.word_vectors import WORDS_FILE, VectorTable, WordVectors
from components.text.formats.files import TextEncoding
from components.text.normaliser import Normaliser
from pipeline.contracts.damage import naming_damaged_files
from pipeline.contracts.folders import step_folders_with
from pipeline.errors import UserError


class VectorFile(WordVectors):
    """Ready-made vectors, wherever an embedder can stand. The run keeps a copy.

    Args:
        path: A file in word2vec's text format, with or without the first line; in its binary
            format, named `.bin`; or the run of an embedder.
        limit: Read only this many words from the top of a file.
        encoding: That of the file's words, such as `cp1251`. By default UTF-8.
    """

    def __init__(
        self,
        path: Path,
        limit: PositiveInt | None = None,
        normaliser: Normaliser | None = None,
        encoding: TextEncoding | None = None,
    ) -> None:
        super().__init__(normaliser)
        self._path, self._limit, self._encoding = path, limit, encoding

    @cached_property
    def table(self) -> VectorTable:  # type: ignore[override]
        """Read when first needed, so a run that has its copy never looks for the file."""
        if not self._path.exists():
            raise UserError(f"{self._path} does not exist. Correct the path.")
        if not self._path.is_dir():
            return read_vectors(self._path, self._limit, self._encoding)
        if self._limit:
            raise UserError(f"`limit` is for a file, and {self._path} is a run. Remove it.")
        return _table_of_run(self._path)

    def export(self, folder: Path) -> None:
        export(self.table, folder)


def _table_of_run(path: Path) -> VectorTable:
    """The vectors of a run, or of one step's folder in a run."""
    found = [path] if (path / WORDS_FILE).exists() else step_folders_with(path, WORDS_FILE)
    if len(found) != 1:
        listed = ", ".join(str(file.parent) for file in sorted(path.rglob(WORDS_FILE)))
        raise UserError(
            f"{path} does not hold exactly one set of vectors of its own. Name one of: "
            f"{listed or 'none; is it a finished run?'}"
        )
    with naming_damaged_files(found[0]):
        return VectorTable.read(found[0])
