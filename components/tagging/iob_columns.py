"""Which column of a CoNLL-style file holds the words, the tags, or the sentence's number."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path

from pipeline.errors import UserError

Rows = Sequence[Sequence[str]]

TAG = re.compile(r"O|[BIESLUMW]([-_]\S.*)?", re.IGNORECASE)
"""`O`, or a tag with a prefix."""
_PHRASES = {"B-NP", "I-NP"}
_NUMBERED = re.compile(r"(\D*)\d+(?:[-._:]\d+)*")


def column(rows: Rows, place: int) -> list[str]:
    """That cell of each row; empty where the row is shorter."""
    return [cells[place] if place < len(cells) else "" for cells in rows]


def tag_place(file: Path, rows: Rows, word: int | None) -> int:
    """The column of mostly `O` and prefixed tags; or else one of bare tags, such as `PER`."""
    columns = {at: column(rows, at) for at in range(max(map(len, rows))) if at != word}
    tagged = [at for at, cells in columns.items() if _is_mostly_tags(cells)]
    places = [at for at in tagged if len(tagged) == 1 or not _PHRASES & set(columns[at])]
    places = places or [at for at, cells in columns.items() if "O" in cells and _repeats(cells)]
    if not places and {len(cells) for cells in rows} == {2} and word != 1:
        words, tags = (set(column(rows, at)) for at in (0, 1))
        places = [1] if len(tags) < len(words) or all(map(str.isupper, tags)) else []
    if not places:
        raise UserError(
            f"{file}: no column holds tags like O and B-PER. Write a word and its tag on each "
            "line, with a tab or a space between them; or set `word_column` and `tag_column`."
        )
    if len(places) > 1:
        listed = " and ".join(str(place + 1) for place in places)
        raise UserError(f"{file}: the columns {listed} all hold tags. Choose one by `tag_column`.")
    return places[0]


def word_place(rows: Rows, tag: int) -> int:
    """The first column that holds no numbers, ids or placeholders."""
    others = [at for at in range(max(2, min(map(len, rows)))) if at != tag]
    varying = [at for at in others if len(set(column(rows, at))) > 1] or others
    return next((at for at in varying if not _holds_ids(column(rows, at))), varying[0])


def sentence_starts(rows: Rows, word: int, tag: int) -> set[int]:
    """For a file without empty lines: the rows at which its numbers begin a new sentence."""
    starts = set()
    for place in set(range(min(map(len, rows)))) - {word, tag}:
        cells = column(rows, place)
        numbers = [int(cell) for cell in cells] if all(map(str.isdecimal, cells)) else []
        steps = list(enumerate(pairwise(numbers), 1))
        if _is_sentence_id(cells) and (place < word or _is_numbered(cells)):
            starts |= {row for row, (a, b) in enumerate(pairwise(cells), 1) if b not in (a, "")}
        elif all(b in (a + 1, numbers[0]) for _, (a, b) in steps):  # each word's own number
            starts |= {row for row, (_, b) in steps if b == numbers[0]}
        elif place < word and all(b in (a, a + 1, numbers[0]) for _, (a, b) in steps):
            starts |= {row for row, (a, b) in steps if b != a}  # it restarts in each document
    return starts


def _is_mostly_tags(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(TAG.fullmatch(cell)) for cell in cells) > len(cells)


def _repeats(cells: Sequence[str]) -> bool:
    return 2 * len(set(cells)) <= len(cells) or all(map(str.isupper, cells))


def _holds_ids(cells: Sequence[str]) -> bool:
    unchanged = sum(cell in (before, "") for before, cell in pairwise(cells))
    return _is_numbered(cells) or 2 * unchanged > len(cells)


def _is_numbered(cells: Sequence[str]) -> bool:
    """`1`, `2`, or `s1`, `s2`: numbers after one and the same text."""
    matches = [_NUMBERED.fullmatch(cell) for cell in cells if cell]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def _is_sentence_id(cells: Sequence[str]) -> bool:
    """Each value has one run of rows. It may be written on the first of them alone."""
    runs = [value for value, _ in groupby(filter(None, cells))]
    return len(runs) == len(set(runs)) < len(cells)
