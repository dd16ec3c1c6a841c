"""The reader for raw text."""

from collections.abc import Iterator
from pathlib import Path

from components.text.files import format_suffix, read_lines, visible_files
from components.text.json_files import JSON_SUFFIXES
from components.text.normaliser import fingerprint, spelling_fingerprint
from components.text.splitting import sentences
from components.text.wikipedia import articles, is_dump
from pipeline.contracts import Reader, Record
from pipeline.errors import UserError

_SHORTEST_TELLING = 20
_NOT_RAW_TEXT = (
    *(".conllu", ".conll", ".iob", ".iob2", ".bio", ".tsv", ".csv"),
    *(*JSON_SUFFIXES, ".html", ".htm", ".tar", ".zip", ".vec"),
)


class TextReader(Reader):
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
            yield from _of_dump(file) if is_dump(file) else _of_lines(file, prefix)


def _of_lines(file: Path, prefix: str) -> Iterator[Record]:
    for number, line in enumerate(read_lines(file), 1):
        if text := line.strip():
            yield Record(
                f"{prefix}{number}",
                spelling_fingerprint(text.split()),
                {"text": text},
                (),
                _within(text),
            )


def _of_dump(file: Path) -> Iterator[Record]:
    seen = set()
    for title, paragraphs in articles(file):
        for number, text in enumerate(paragraphs, 1):
            if (own := fingerprint(text)) not in seen:
                seen.add(own)
                yield Record(f"{title}:{number}", title, {"text": text}, (), _within(text))


def _within(text: str) -> list[str]:
    """The groups that its sentences would have in a treebank. A short one recurs by chance."""
    found = (own for own in sentences(text, least=0) if len(own) >= _SHORTEST_TELLING)
    return [spelling_fingerprint(own.split()) for own in found]
