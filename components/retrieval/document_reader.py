"""The reader for the documents to search."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from components.text.formats.files import (
    TextFileReader,
    opened,
    read_text,
    visible_files,
)
from components.text.formats.json_files import JSON_SUFFIXES, json_values
from components.text.formats.wikipedia import articles, is_dump
from pipeline.contracts import Record
from pipeline.contracts.file_format import format_suffix
from pipeline.errors import UserError

log = logging.getLogger(__name__)

_PLAIN = (".txt", ".text", ".md", ".markdown", ".rst")
_TEXT_KEYS = ("text", "context", "contents", "content", "body")
_NAME_KEYS = ("document", "title", "name", "url", "id")
_KINDS = "text or Markdown files, JSON Lines with `text`, SQuAD files, or a Wikipedia dump"

Document = tuple[str, str]
"""A name and a text."""


class DocumentReader(TextFileReader):
    """Text and Markdown files, JSON Lines, SQuAD files and Wikipedia dumps; or a folder of them.

    A text file is one document, named by its path. So is a row of JSON, with its `text` and its
    `title` or `id`; a paragraph of SQuAD; and an article. Other files in a folder are counted and
    left out.
    """

    columns = ("document", "text")

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each document that is not empty."""
        files = visible_files(path)
        known = [file for file in files if _holds_documents(file)]
        if not known:
            raise UserError(f"{path} holds no document that can be read. Give {_KINDS}.")
        if others := Counter(format_suffix(f) or "no suffix" for f in set(files) - set(known)):
            listed = ", ".join(f"{kind} ({count})" for kind, count in sorted(others.items()))
            log.warning("%s: these files are not indexed: %s. Save them as text.", path, listed)
        for file in known:
            name = file.relative_to(path).as_posix() if path.is_dir() else file.name
            for document, text in _documents(file, name, self.encoding):
                if text.strip():
                    # No `text`: a document to search is no leak, however many answers it holds.
                    yield Record(document, document, {"document": document, "text": text})


def _holds_documents(file: Path) -> bool:
    """By its name; and for XML and JSON, which have many uses, by how it begins."""
    if not (is_dump(file) or format_suffix(file) in JSON_SUFFIXES):
        return format_suffix(file) in _PLAIN
    with opened(file) as stream:
        top = stream.read(2**16).replace(b"\0", b"").lower()
    marks = ["<mediawiki"] if is_dump(file) else [f'"{key}"' for key in _TEXT_KEYS]
    return any(mark.encode() in top for mark in marks)


def _documents(file: Path, name: str, encoding: str | None) -> Iterator[Document]:
    if is_dump(file):
        yield from ((title, "\n\n".join(paragraphs)) for title, paragraphs in articles(file))
    elif format_suffix(file) in JSON_SUFFIXES:
        seen = set()  # question files repeat their paragraphs
        for line, value in json_values(file, encoding):
            for document, text in _of_json(value, f"{name}:{line}", f"{file}, line {line}"):
                if text not in seen:
                    seen.add(text)
                    yield document, text
    else:
        yield name, read_text(file, encoding)


def _of_json(value: Any, name: str, place: str) -> Iterator[Document]:
    row = {key.strip().lower(): item for key, item in value.items()} if type(value) is dict else {}
    name = next((str(row[key]) for key in _NAME_KEYS if row.get(key) not in (None, "")), name)
    given = [row[key] for key in _TEXT_KEYS if row.get(key) not in (None, "")]
    text = next((value for value in given if isinstance(value, str)), None)
    inner = row.get("data", row.get("paragraphs")) if row else value
    if text is not None:
        yield name, text
    elif isinstance(inner, list):
        for number, item in enumerate(inner, 1):
            yield from _of_json(item, f"{name} #{number}", place)
    elif given or not row.keys() & set(_TEXT_KEYS):  # a null text is an empty document
        raise UserError(f"{place}: this has no `text` string. Remove the file, or give {_KINDS}.")
