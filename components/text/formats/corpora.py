"""The running text in any of a user's files."""

from collections.abc import Iterator
from pathlib import Path

from components.text.formats.files import read_lines, visible_files
from components.text.formats.json_files import JSON_SUFFIXES, json_values
from components.text.formats.wikipedia import articles, is_dump
from pipeline.contracts.file_format import format_suffix
from pipeline.errors import UserError


def texts(path: Path) -> Iterator[str]:
    """The lines of a text file, the paragraphs of a dump, the strings of JSON; or of a folder."""
    if not path.exists():
        raise UserError(f"The corpus {path} does not exist. Correct the path.")
    for file in visible_files(path):
        if format_suffix(file) in JSON_SUFFIXES:
            for _, value in json_values(file):
                yield from _strings(value)
        elif is_dump(file):
            yield from (text for article in articles(file) for text in article.paragraphs)
        else:
            yield from filter(None, map(str.strip, read_lines(file)))


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
