"""The reader for named entities in columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import PositiveInt

from components.tagging.sentences import Block, SentenceReader
from components.text.files import read_lines
from components.text.labels import commonest_case
from pipeline.errors import UserError

_TAG = re.compile(r"O|[BIESLU](-\S+)?", re.IGNORECASE)
_RANGE = re.compile(r"\d+-\d+")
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
        word_column: Counted from 1. By default the first that holds no numbers or ids.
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
        lines = _without_titles(_without_comments(lines))
        if not (rows := [line for line in lines if line.cells]):
            return
        places = self._places(file, rows)
        _respell(rows, places["ner"])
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
        """The words and their tags."""
        return {name: block.column(name) for name in self.columns}

    def _places(self, file: Path, rows: Sequence[_Line]) -> dict[str, int]:
        word = self._word_column - 1 if self._word_column else _word_place(rows)
        tag = self._tag_column - 1 if self._tag_column else _tag_place(file, rows, word)
        for number, text, cells in rows:
            if max(word, tag) >= len(cells) or not (cells[word] and _TAG.fullmatch(cells[tag])):
                raise UserError(
                    f"{file}, line {number}: expected a word in column {word + 1}, and O or a tag "
                    f"like B-PER in column {tag + 1}. Got '{text[:80]}'."
                )
        return {"words": word, "ner": tag}


def _respell(rows: Sequence[_Line], place: int) -> None:
    """`b-per` is `B-PER` in a file that mostly writes that kind so."""
    kinds = commonest_case(row.cells[place][1:] for row in rows)
    for _, _, cells in rows:
        cells[place] = cells[place][0].upper() + kinds[cells[place][1:]]


def _cells(text: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in text.rstrip().split(separator)]
    return list(filter(None, cells)) if separator == " " or not text.strip() else cells


def _without_comments(lines: list[_Line]) -> list[_Line]:
    """A word can begin with `#` too. Its line has a tag where the others do, and is as wide."""

    def shape(cells: list[str]) -> tuple[int, int | None]:
        tags = [place for place, cell in enumerate(cells) if place and _TAG.fullmatch(cell)]
        return len(cells), max(tags, default=None)

    usual = {shape(line.cells) for line in lines if line.cells and line.cells[0][:1] != "#"}

    def is_comment(cells: list[str]) -> bool:
        if cells[0].startswith("#"):
            return shape(cells) not in usual or shape(cells)[1] is None or "=" in cells[1:]
        is_range = len(cells) > 2 and _RANGE.fullmatch(cells[0]) and shape(cells)[1] is None
        return cells[0].startswith("-DOCSTART-") or bool(is_range)

    return [one._replace(cells=[]) if one.cells and is_comment(one.cells) else one for one in lines]


def _word_place(rows: Sequence[_Line]) -> int:
    """The first column that holds no numbers or ids."""
    width = min(len(row.cells) for row in rows)
    for place in range(width - 2):
        cells = [row.cells[place] for row in rows]
        numbers = sum(any(map(str.isdigit, cell)) for cell in cells)
        repeats = sum(before == cell for before, cell in pairwise(cells))
        if 2 * max(numbers, repeats) <= len(cells):
            return place
    return max(width - 2, 0)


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
