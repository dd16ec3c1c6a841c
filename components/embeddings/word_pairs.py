"""The reader for the word lists that vectors are judged by."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from components.text.formats.files import TextFileReader
from components.text.formats.tables import Row, read_rows
from components.text.normaliser import Normaliser
from pipeline.contracts import Record
from pipeline.contracts.fingerprint import normalize_unicode
from pipeline.errors import UserError

log = logging.getLogger(__name__)

MAX_WORDS = 10_000
MAX_PAIRS_OF_A_KIND = 100_000

_CATEGORY_TITLES = {"category", "categories", "hypernym", "class", "field", "категория"}
_WORD_TITLES = {"word", "words", "hyponym", "member", "слово"}
_RATING_TITLE = re.compile(r"mean|average|score|rating|similarity|^simlex")
_LAYOUTS = "Write `category<TAB>word` on each line, or `word<TAB>word<TAB>rating`."


class WordPairsReader(TextFileReader):
    """A list of `category, word` rows, or one of `word, word, rating` rows, as pairs of words.

    From a category list come all pairs of its words, `related` if they share a category. Beyond
    100,000 of either kind it is a fixed sample.
    """

    columns = ("first", "second", "related", "rating")

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each pair. Either `related` or `rating` is None."""
        rows = read_rows(path, self.encoding, by_spaces=True)
        rows = [row for row in rows if not row.cells[0].startswith("#")]
        rows = [Row(line, cells[:1] + list(filter(None, cells[1:]))) for line, cells in rows]
        is_rated = 2 * sum(len(row.cells) > 2 for row in rows) > len(rows)
        pairs = _rated(path, rows) if is_rated else _by_category(path, _categories(path, rows))
        for pair in pairs:
            name = f"{pair[0]} {pair[1]}"
            yield Record(name, name, dict(zip(self.columns, pair, strict=True)))


def _rated(path: Path, rows: Sequence[Row]) -> Iterator[tuple[Any, ...]]:
    """Titles may stand above the table, and it may have a header."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    table = list(dropwhile(lambda row: len(row.cells) != width, rows))
    has_header = all(_number(cell) is None for cell in table[0].cells)
    header, body = (table[0].cells, table[1:]) if has_header else ([""] * width, table)
    first, second, rating = _places(path, header, [r.cells for r in body if len(r.cells) == width])
    for line, cells in body:
        if len(cells) != width or not cells[first] or _number(cells[rating]) is None:
            raise UserError(
                f"{path}, line {line}: expected {width} cells with a rating. {_LAYOUTS}"
            )
        yield cells[first], cells[second], None, _number(cells[rating])


def _places(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    """Those of the two words and the rating. Columns such as a part of speech vary less."""
    columns = list(zip(*rows, strict=True))
    numeric = [
        n
        for n, column in enumerate(columns)
        if sum(_number(c) is None for c in column) <= len(column) / 2
    ]
    texts = [n for n in range(len(columns)) if n not in numeric]
    words = sorted(sorted(texts, key=lambda n: -len(set(columns[n])))[:2])
    titled = [n for n in numeric if _RATING_TITLE.search(header[n].lower())]
    ratings = titled or [n for n in numeric if n > min(words, default=n)]
    if len(words) < 2 or len(ratings) != 1 or set(map(str.lower, header)) & _CATEGORY_TITLES:
        raise UserError(f"{path}: can't tell which of its columns to use. {_LAYOUTS}")
    return [*words, *ratings]


def _number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None  # `infinity` is a word


def _categories(path: Path, rows: Sequence[Row]) -> dict[str, tuple[str, set[str]]]:
    """By its normalised form, each word as first written and its categories."""
    normalise = Normaliser().word
    spellings: dict[str, str] = {}
    categories: dict[str, set[str]] = defaultdict(set)
    order = 1
    for line, cells in rows:
        titles = [cell.lower() for cell in cells]
        if not categories and set(titles) & _CATEGORY_TITLES and set(titles) & _WORD_TITLES:
            order = 1 if titles[0] in _CATEGORY_TITLES else -1
        elif len(cells) == 2:
            category, word = cells[::order]
            spellings.setdefault(normalise(word), word)
            categories[normalise(word)].add(
                normalise(normalize_unicode("NFKC", category).rstrip(".:"))
            )
        elif categories:
            raise UserError(f"{path}, line {line}: expected 2 cells, got {len(cells)}. {_LAYOUTS}")
    return {form: (spellings[form], of_word) for form, of_word in categories.items()}


def _by_category(path: Path, entries: dict[str, tuple[str, set[str]]]) -> Iterator[tuple[Any, ...]]:
    if len(entries) > MAX_WORDS:
        raise UserError(f"{path} has over {MAX_WORDS:,} words. Take a sample of them.")
    words, members = [], defaultdict(list)
    for number, form in enumerate(sorted(entries)):
        words.append(entries[form][0])
        for category in entries[form][1]:
            members[category].append(number)
    if not 1 < len(members) < len(words):
        raise UserError(
            f"{path} has {len(members)} categories and {len(words)} words. It takes at least two "
            f"categories, and more words than those. {_LAYOUTS}"
        )
    if lone := [category for category, numbers in members.items() if len(numbers) == 1]:
        log.warning("%s: these categories have one word, and may be misspelt: %s", path, lone[:9])
    is_related = np.zeros((len(words), len(words)), bool)
    for numbers in members.values():
        is_related[np.ix_(numbers, numbers)] = True
    for related in (True, False):
        places = np.flatnonzero(np.triu(is_related == related, 1))
        if len(places) > MAX_PAIRS_OF_A_KIND:
            places = np.sort(np.random.RandomState(0).permutation(places)[:MAX_PAIRS_OF_A_KIND])
        for first, second in zip(*np.divmod(places, len(words)), strict=True):
            yield words[first], words[second], related, None
