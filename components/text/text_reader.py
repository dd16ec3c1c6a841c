"""The reader for raw text."""

from collections.abc import Iterator
from pathlib import Path

from components.text.formats.files import TextFileReader, read_lines, visible_files
from components.text.formats.json_files import JSON_SUFFIXES
from components.text.formats.wikipedia import articles, is_dump
from components.text.groups import sentence_group, text_group
from pipeline.contracts import Record
from pipeline.contracts.file_format import format_suffix
from pipeline.errors import UserError

_NOT_RAW_TEXT = (
    *(".conllu", ".conll", ".iob", ".iob2", ".bio", ".tsv", ".csv"),
    *(*JSON_SUFFIXES, ".html", ".htm", ".tar", ".zip", ".vec"),
)


class TextReader(TextFileReader):
    """Plain text, a Wikipedia dump (`.xml`), or a folder of those; compressed or not.

    Each line, or each paragraph of an article, is an example. Repeated lines are one group, and so
    is an article. A paragraph that an earlier article has, as stubs do, is left out.
    """

    columns = ("text",)

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each line that is not empty."""
        for file in visible_files(path):
            if format_suffix(file) in _NOT_RAW_TEXT:
                raise UserError(
                    f"{file} is not raw text: its markup would be taken for words. Give plain "
                    "text or a Wikipedia dump, and never the text of a set that you test on."
                )
            prefix = f"{file.relative_to(path).as_posix()}:" if path.is_dir() else ""
            yield from _of_dump(file) if is_dump(file) else _of_lines(file, prefix, self.encoding)


def _of_lines(file: Path, prefix: str, encoding: str | None) -> Iterator[Record]:
    for number, line in enumerate(read_lines(file, encoding), 1):
        if text := line.strip():
            yield Record(
                f"{prefix}{number}", sentence_group(text.split()), {"text": text}, text=text
            )


def _of_dump(file: Path) -> Iterator[Record]:
    seen = set()
    for title, paragraphs in articles(file):
        for number, text in enumerate(paragraphs, 1):
            if (group := text_group(text)) not in seen:
                seen.add(group)
                yield Record(f"{title}:{number}", title, {"text": text}, text=text)
