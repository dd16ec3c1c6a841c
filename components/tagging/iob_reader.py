"""The reader for named entities in columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import PositiveInt

from components.tagging.sentences import Block, SentenceReader
from components.text.files import read_lines
from pipeline.errors import UserError

_TAG = re.compile(r"O|[BIESLU](-\S+)?", re.IGNORECASE)
_COMMENT = re.compile(r"#[^\t]*\s[^\t]*\s*|#\S+\s*|-DOCSTART-.*")
_HEADINGS = {"word", "words", "token", "tokens", "form", "tag", "tags", "label", "labels", "ner"}
_MOST_TITLE_LINES = 5
_PHRASES = {"B-NP", "I-NP"}


class _Line(NamedTuple):
    number: int
    text: str
    cells: list[str]
    """None of them for a comment."""


class IobReader(SentenceReader):
    """One word on each line with its entity tag, and an empty line after each sentence.

    The columns are between tabs or spaces. The tags may be IOB1, IOB2, BIOES or BILOU.

    Args:
        word_column: Counted from 1. By default the first, or the second after the words' numbers.
        tag_column: By default the one that holds such tags. CoNLL-2003's phrases are passed over.
    """

    columns = ("words", "ner")
    suffixes = (".iob", ".iob2", ".bio", ".conll", ".tsv")

    def __init__(
        self, word_column: PositiveInt | None = None, tag_column: PositiveInt | None = None
    ) -> None:
        self._word_column, self._tag_column = word_column, tag_column

    def blocks(self, file: Path) -> Iterator[Block]:
        """Comments stay with the sentence that follows them."""
        texts = [line.rstrip("\n") for line in read_lines(file)]
        filled = [text for text in texts if text.strip()]
        separator = "\t" if 2 * sum("\t" in text.strip() for text in filled) >= len(filled) else " "
        lines = [_Line(n, text, _cells(text, separator)) for n, text in enumerate(texts, 1)]
        lines = _without_titles(lines)
        if not (rows := [line for line in lines if line.cells]):
            return
        places = self._places(file, rows)
        comments: list[list[str]] = []
        for is_filled, run in groupby(lines, lambda line: bool(line.text.strip())):
            own = list(run) if is_filled else []
            whole = comments + [line.cells or [line.text] for line in own]
            if word_lines := [at for at, line in enumerate(own, len(comments)) if line.cells]:
                yield Block(f"{file.name}:{own[0].number}", whole, word_lines, places, separator)
                comments = []
            elif own:
                comments = [*whole, [""]]

    def values(self, block: Block) -> dict[str, Any]:
        """The words, and their tags in upper case."""
        return {"words": block.column("words"), "ner": [t.upper() for t in block.column("ner")]}

    def _places(self, file: Path, rows: Sequence[_Line]) -> dict[str, int]:
        is_numbered = len(rows[0].cells) > 2 and all(row.cells[0].isdecimal() for row in rows)
        word = self._word_column - 1 if self._word_column else int(is_numbered)
        tag = self._tag_column - 1 if self._tag_column else _tag_place(file, rows, word)
        for number, text, cells in rows:
            if max(word, tag) >= len(cells) or not (cells[word] and _TAG.fullmatch(cells[tag])):
                raise UserError(
                    f"{file}, line {number}: expected a word in column {word + 1}, and O or a tag "
                    f"like B-PER in column {tag + 1}. Got '{text[:80]}'."
                )
        return {"words": word, "ner": tag}


def _cells(text: str, separator: str) -> list[str]:
    """`#` can be a word too, and then it has a tag."""
    cells = [cell.strip() for cell in text.split(separator)]
    cells = list(filter(None, cells)) if separator == " " else cells
    is_row = 1 < len(cells) < 12 and _TAG.fullmatch(cells[-1]) and "=" not in cells
    is_row = is_row and ("\t" in text or separator == " ") and cells[0] != "-DOCSTART-"
    return [] if not text.strip() or (_COMMENT.fullmatch(text) and not is_row) else cells


def _without_titles(lines: list[_Line]) -> list[_Line]:
    """A header, and titles above it or set off by an empty line, are kept as comments."""
    tagged = (at for at, line in enumerate(lines) if any(map(_TAG.fullmatch, line.cells[1:])))
    first = next(tagged, 0)
    last = lines[first - 1].cells if first else []
    if first > _MOST_TITLE_LINES or (last and not _HEADINGS & set(map(str.lower, last))):
        return lines  # a word that lacks its tag, then
    return [line._replace(cells=[]) for line in lines[:first]] + lines[first:]


def _tag_place(file: Path, rows: Sequence[_Line], word: int) -> int:
    found = []
    for place in range(max(len(row.cells) for row in rows)):
        cells = [row.cells[place] for row in rows if place < len(row.cells)]
        if place != word and 2 * sum(bool(_TAG.fullmatch(cell)) for cell in cells) > len(rows):
            found.append((place, set(cells)))
    places = [place for place, tags in found if len(found) == 1 or not tags & _PHRASES]
    if not places:
        raise UserError(
            f"{file}: no column holds tags like O and B-PER. Write a word and its tag on each "
            "line, with a tab or a space between them."
        )
    if len(places) > 1:
        listed = " and ".join(str(place + 1) for place in places)
        raise UserError(f"{file}: the columns {listed} all hold tags. Choose one by `tag_column`.")
    return places[0]
