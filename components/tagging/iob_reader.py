"""The reader for named entities in columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import PositiveInt

from components.tagging.entity_rows import entity_rows, has_rows, tagged_words
from components.tagging.iob_columns import TAG, column, sentence_starts, tag_place, word_place
from components.tagging.sentences import CSV_SEPARATORS, Block, SentenceReader
from components.text.formats.files import TextEncoding, read_lines
from components.text.labels import commonest_case, numbered_names
from pipeline.errors import UserError

_RANGE = re.compile(r"\d+-\d+")
_TAG_HEADINGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags"}
_HEADINGS = {"word", "words", "token", "tokens", "form", *_TAG_HEADINGS}
_MOST_TITLE_LINES = 5
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*:(?=.)")
_ROLE_LAST = re.compile(r"(.+)[-_]([BIESLUMW])")


class _Line(NamedTuple):
    number: int
    text: str
    cells: list[str]
    """None of them for a comment."""


class IobReader(SentenceReader):
    """One word on each line with its entity tag, and an empty line after each sentence.

    The columns are between tabs or spaces, or as in a CSV. The tags may be IOB1, IOB2, BIOES, BILOU
    or BMES, or have no prefix. In place of the empty lines, a column may number the sentences or
    their words. JSON Lines and Parquet have a sentence in each row, as `tokens` and `ner_tags`.

    Args:
        word_column: Counted from 1. By default the first that holds no numbers or ids.
        tag_column: By default the one that holds such tags. CoNLL-2003's phrases are passed over.
        tag_names: For rows whose tags are numbered from 0: their names, or a file with one on a
            line. Valid and test sets follow the training data.
    """

    columns = ("words", "ner")
    suffixes = (".iob", ".iob2", ".bio", ".conll", ".tsv", ".bmes", ".jsonl", ".parquet")

    def __init__(
        self,
        word_column: PositiveInt | None = None,
        tag_column: PositiveInt | None = None,
        encoding: TextEncoding | None = None,
        tag_names: list[str] | Path | None = None,
    ) -> None:
        super().__init__(encoding)
        self._tag_names = numbered_names(tag_names)
        self._word_column, self._tag_column = word_column, tag_column

    def blocks(self, file: Path) -> Iterator[Block]:
        """Comments stay with the sentence that follows them."""
        if has_rows(file, self.encoding):
            yield from self._blocks_of_rows(file)
            return
        texts = [line.rstrip("\n") for line in read_lines(file, self.encoding)]
        separator = _separator([text for text in texts if text.strip()])
        texts = [text if text.strip(f"{separator} \t") else "" for text in texts]
        lines = [_Line(n, text, _cells(text, separator)) for n, text in enumerate(texts, 1)]
        lines = _without_titles(_without_comments(_unquoted(lines)))
        if not (rows := [line for line in lines if line.cells]):
            return
        word, tag = self._places(file, rows)
        _repair(rows, word, tag, separator)
        _require_tags(file, rows, word, tag)
        _respell(rows, word, tag)
        comments: list[list[str]] = []
        for run in _runs(lines, _numbered_starts(lines, word, tag)):
            whole = comments + [line.cells or [line.text] for line in run]
            if word_lines := [at for at, line in enumerate(run, len(comments)) if line.cells]:
                places = {"words": word, "ner": tag}
                yield Block(f"{file.name}:{run[0].number}", whole, word_lines, places, separator)
                comments = []
            else:
                comments = [*whole, [""]]

    def values(self, block: Block) -> dict[str, Any]:
        return {"words": block.words(), "ner": block.column("ner")}

    def _blocks_of_rows(self, file: Path) -> Iterator[Block]:
        names = self._tag_names or self.training_layout.get("tag_names")
        self.layout = {"tag_names": names}
        sentences = [
            (
                row,
                [
                    _Line(row.line, " ".join(pair), list(pair))
                    for pair in tagged_words(file, row, names)
                ],
            )
            for row in entity_rows(file, self.encoding)
        ]
        every_line = [line for _, lines in sentences for line in lines]
        _require_tags(file, every_line, word=0, tag=1)
        _respell(every_line, word=0, tag=1)
        for row, lines in sentences:
            comments = [[f"# text = {' '.join(row.text.splitlines())}"]] if row.text else []
            cells, places = comments + [line.cells for line in lines], {"words": 0, "ner": 1}
            if word_lines := list(range(len(comments), len(cells))):
                yield Block(f"{file.name}:{row.line}", cells, word_lines, places)

    def _places(self, file: Path, lines: Sequence[_Line]) -> tuple[int, int]:
        """Those of the word and of the tag. A line that lacks a cell has no say."""
        usual_width = Counter(len(line.cells) for line in lines).most_common(1)[0][0]
        rows = [line.cells for line in lines if len(line.cells) >= min(usual_width, 2)]
        word = self._word_column - 1 if self._word_column else None
        tag = self._tag_column - 1 if self._tag_column else tag_place(file, rows, word)
        whole = [cells for cells in rows if len(cells) > tag] or rows
        return word_place(whole, tag) if word is None else word, tag


def _repair(rows: Sequence[_Line], word: int, tag: int, separator: str) -> None:
    """Spaces between the columns can't be told from a word that is one, or from those in a tag."""
    if separator != " ":
        return
    widths = {len(cells) for _, _, cells in rows if cells[tag:][:1] == ["O"]}
    ends_in_tag = (
        word < tag and widths <= {tag + 1} and min(len(row.cells) for row in rows) <= tag + 1
    )
    for _, text, cells in rows:
        if word == 0 and text[0].isspace() and len(cells) == tag and TAG.fullmatch(cells[-1]):
            cells.insert(0, "")
        elif ends_in_tag and len(cells) > tag + 1 and not TAG.fullmatch(cells[-1]):
            cells[tag:] = [" ".join(cells[tag:])]


def _require_tags(file: Path, rows: Sequence[_Line], word: int, tag: int) -> None:
    """Either all the tags of a file have a prefix, or none has."""
    prefixed = _has_prefixes(column([row.cells for row in rows], tag))
    for number, text, cells in rows:
        is_whole = max(word, tag) < len(cells) and cells[tag]
        if not is_whole or (prefixed and not TAG.fullmatch(cells[tag])):
            raise UserError(
                f"{file}, line {number}: expected a word in column {word + 1}, and O or a tag "
                f"like B-PER in column {tag + 1}. Got '{text[:80]}'."
            )


def _has_prefixes(tags: Sequence[str]) -> bool:
    """One tag like `B-PER` decides it. Without any kinds, as in `B`, `I`, `O`, most tags do."""
    entities = [tag for tag in tags if tag.upper() != "O"]
    prefixed = list(filter(TAG.fullmatch, entities))
    return any(len(tag) > 1 for tag in prefixed) or 2 * len(prefixed) >= len(entities)


def _respell(lines: Sequence[_Line], word: int, tag: int) -> None:
    """`b-per` and `PER-B` are `B-PER` in a file that mostly writes that kind so."""
    rows = [line.cells for line in lines]
    tags = ["O" if cell == "o" else cell for cell in column(rows, tag)]
    if not _has_prefixes(tags) and all(cell == "O" or _ROLE_LAST.fullmatch(cell) for cell in tags):
        tags = [_ROLE_LAST.sub(r"\2-\1", cell) for cell in tags]
    role_length = 1 if _has_prefixes(tags) else 0
    kinds = commonest_case(cell[role_length:] for cell in tags)
    # WikiANN writes the language ahead of every word.
    has_languages = len(rows) > 1 and all(map(_LANGUAGE_PREFIX.match, column(rows, word)))
    for cells, cell in zip(rows, tags, strict=True):
        cells[tag] = cell[:role_length].upper() + kinds[cell[role_length:]]
        if has_languages:
            cells[word] = cells[word].partition(":")[2]


def _numbered_starts(lines: Sequence[_Line], word: int, tag: int) -> set[int]:
    """The numbers of the lines that begin a sentence, in a file that sets none off."""
    if sum(any(line.cells for line in run) for run in _runs(lines, set())) > 1:
        return set()
    rows = [line for line in lines if line.cells]
    return {rows[row].number for row in sentence_starts([r.cells for r in rows], word, tag)}


def _runs(lines: Sequence[_Line], starts: set[int]) -> Iterator[list[_Line]]:
    """The lines between empty ones, also divided ahead of each of `starts`."""
    run: list[_Line] = []
    for line in lines:
        is_empty = not line.text.strip()
        if run and (is_empty or line.number in starts):
            yield run
            run = []
        if not is_empty:
            run.append(line)
    if run:
        yield run


def _unquoted(lines: list[_Line]) -> list[_Line]:
    """R and spreadsheets put every text in quotes, or else just one that holds a quote."""
    filled = [line for line in lines if line.cells]
    quoted = sum(sum(bool(_QUOTED.fullmatch(cell)) for cell in line.cells) > 1 for line in filled)
    are_all_quoted = 2 * quoted > len(filled)

    def text_of(cell: str) -> str:
        found = _QUOTED.fullmatch(cell)
        return (
            found[1].replace('""', '"') if found and (are_all_quoted or '""' in found[1]) else cell
        )

    return [
        line._replace(cells=list(map(text_of, line.cells))) if '"' in line.text else line
        for line in lines
    ]


def _separator(texts: Sequence[str]) -> str:
    """A tab if most lines have one, a comma or semicolon if it sets off their tags, or a space."""
    if 2 * sum("\t" in text.strip() for text in texts) >= len(texts):
        return "\t"

    def tagged_lines(separator: str) -> int:
        rows = (_cells(text, separator) for text in texts if separator in text)
        return sum(any(map(TAG.fullmatch, cells)) for cells in rows)

    for separator in CSV_SEPARATORS:
        is_common = 2 * sum(separator in text for text in texts) > len(texts)
        if is_common and tagged_lines(separator) >= tagged_lines(" "):
            return separator
    return " "


def _cells(text: str, separator: str) -> list[str]:
    if separator in CSV_SEPARATORS:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator), [])]
    cells = [cell.strip() for cell in text.rstrip().split(separator)]
    return list(filter(None, cells)) if separator == " " or not text.strip() else cells


def _without_comments(lines: list[_Line]) -> list[_Line]:
    """A word can begin with `#` too. Its line has a tag where the others do, and is as wide."""

    def shape(cells: list[str]) -> tuple[int, int | None]:
        tags = [place for place, cell in enumerate(cells) if place and TAG.fullmatch(cell)]
        return len(cells), max(tags, default=None)

    usual = {shape(line.cells) for line in lines if line.cells and line.cells[0][:1] != "#"}

    endings = {
        (len(line.cells), line.cells[-1])
        for line in lines
        if line.cells[1:] and line.cells[0][:1] != "#"
    }

    def is_comment(cells: list[str]) -> bool:
        if cells[0].startswith("#"):
            width, tag_at = shape(cells)
            is_hashtag = cells[0] != "#" and " " not in cells[0] and cells[-1].isupper()
            if is_hashtag and tag_at is None:  # with a tag that has no prefix
                return width not in {usual_width for usual_width, _ in usual}
            is_tagged = tag_at is not None or (width, cells[-1]) in endings
            return shape(cells) not in usual or not is_tagged or "=" in cells[1:]
        is_range = len(cells) > 2 and _RANGE.fullmatch(cells[0]) and shape(cells)[1] is None
        return cells[0].startswith("-DOCSTART-") or bool(is_range)

    return [
        line._replace(cells=[]) if line.cells and is_comment(line.cells) else line for line in lines
    ]


def _without_titles(lines: list[_Line]) -> list[_Line]:
    """A header, and titles above it or set off by an empty line, are kept as comments."""
    top = lines[: _MOST_TITLE_LINES + 1]
    tagged = (
        at for at, line in enumerate(top) if line.cells[1:] and any(map(TAG.fullmatch, line.cells))
    )
    first = next(tagged, 0)
    headers = [at for at in range(first or len(top)) if _is_header(top[at].cells)]
    above_first = lines[first - 1].cells if first else []
    if headers:
        first = headers[0] + 1
    elif above_first and not _HEADINGS.intersection(map(str.lower, above_first)):
        return lines  # a word that lacks its tag, or has a bare one
    elif _could_be_words(lines[:first], lines[first:]):
        return lines
    return [line._replace(cells=[]) for line in lines[:first]] + lines[first:]


def _is_header(cells: Sequence[str]) -> bool:
    names = [cell.lower() for cell in cells]
    return sum(name in _HEADINGS for name in names) > 1 or bool(
        _TAG_HEADINGS.intersection(names[1:])
    )


def _could_be_words(above: Sequence[_Line], below: Sequence[_Line]) -> bool:
    """Whether a line ends as one of the table does, with a tag that has no prefix."""
    endings = {(len(line.cells), line.cells[-1]) for line in below if line.cells[1:]}
    return any((len(line.cells), line.cells[-1]) in endings for line in above if line.cells)
