"""The reader for Universal Dependencies treebanks."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from components.tagging.sentences import Block, SentenceReader
from components.text.formats.files import read_lines
from pipeline.errors import UserError

_PLACES = {"words": 1, "lemmas": 2, "upos": 3, "xpos": 4, "feats": 5, "heads": 6, "deprels": 7}
_FIELDS = 10
_ID = re.compile(r"(\d{1,9})([-.]\d+)?")
_SENTENCE_ID = re.compile(r"#\s*sent_id\s*=\s*(.*\S)")
_UNSET = "_"


class ConlluReader(SentenceReader):
    """A CoNLL-U file, or a folder of them, which pools a treebank's splits.

    Only words are read: not the range rows of multiword tokens, nor empty nodes. An `_` is a
    missing label, which is neither trained on nor scored; in `feats` it means no features.
    `arcs` has each word's head and relation together, as a parser takes them.
    """

    columns = (*_PLACES, "arcs")
    suffixes = (".conllu",)

    def blocks(self, file: Path) -> Iterator[Block]:
        """The words' numbers tell where a sentence ends, so stray empty lines do no harm."""
        block, has_rows, is_after_gap = _empty(), False, False
        for number, raw in enumerate(read_lines(file, self.encoding), 1):
            if not raw.strip():
                is_after_gap = True
                continue
            place, line = f"{file}, line {number}", raw.rstrip("\n")
            is_comment = line.lstrip().startswith("#")
            cells = [line] if is_comment else _cells(line, place)
            name = cells[0].strip()
            opens = is_after_gap if is_comment else name in ("1", "0.1") or name.startswith("1-")
            if opens and block.word_lines:
                yield block
                block, has_rows = _empty(), False
            if found := is_comment and _SENTENCE_ID.match(name):
                block = block._replace(id=found[1])
            elif not (is_comment or has_rows):
                block, has_rows = block._replace(id=block.id or f"{file.name}:{number}"), True
            if name.isdecimal():
                if int(name) != len(block.word_lines) + 1:
                    raise UserError(
                        f"{place}: expected word {len(block.word_lines) + 1}, got {name}. Number "
                        "the words of each sentence from 1."
                    )
                block.word_lines.append(len(block.lines))
            block.lines.append(cells)
            is_after_gap = False
        if block.word_lines:
            yield block

    def values(self, block: Block) -> dict[str, Any]:
        """A list for each column, with an entry for each word."""
        values: dict[str, Any] = {name: block.column(name) for name in _PLACES}
        values["words"] = block.words()
        values["upos"] = [tag.upper() for tag in values["upos"]]
        values["feats"] = [features or _UNSET for features in values["feats"]]
        for name in ("lemmas", "upos", "xpos", "heads", "deprels"):
            values[name] = [None if cell in (_UNSET, "") else cell for cell in values[name]]
        values["heads"] = [head and int(head) for head in values["heads"]]
        for number, head in enumerate(values["heads"], 1):
            if head and (head > len(values["heads"]) or head == number):
                raise UserError(f"Sentence {block.id}: word {number} can't have the head {head}.")
        arcs = zip(values["heads"], values["deprels"], strict=True)
        return values | {"arcs": [None if None in arc else arc for arc in arcs]}

    def cells(self, predicted: Mapping[str, Any]) -> Mapping[str, Any]:
        changes = dict(predicted)
        if arcs := changes.pop("arcs", None):
            changes["heads"], changes["deprels"] = zip(*arcs, strict=True)
        return changes


def _empty() -> Block:
    return Block("", [], [], _PLACES)


def _cells(line: str, place: str) -> list[str]:
    cells = line.split("\t") if "\t" in line else line.split()
    if len(cells) < _FIELDS or any(map(str.strip, cells[_FIELDS:])):
        raise UserError(
            f"{place}: expected {_FIELDS} columns between tabs, got {len(cells)}. Write `_` for an "
            "empty one, and begin a comment with #."
        )
    name, word, head = cells[0].strip(), cells[_PLACES["words"]], cells[_PLACES["heads"]].strip()
    if not _ID.fullmatch(name):
        raise UserError(f"{place}: '{name}' is not a word's number. Begin a comment with #.")
    if not word or not (head in (_UNSET, "") or (head.isdecimal() and _ID.fullmatch(head))):
        raise UserError(f"{place}: column 2 must hold the word, and column 7 a number or `_`.")
    return cells[:_FIELDS]
