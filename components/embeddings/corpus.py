"""A tokenized corpus as numbers, and the counts of which words stand near which."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
from scipy import sparse

_PAIRS_AT_ONCE = 8_000_000


class Corpus:
    """Rare words are taken out first, so a window reaches over them, as word2vec's does.

    Attributes:
        frequencies: Of every normalised word, rare ones too.
        words: Those that are kept, the commonest first.
        ids: The kept tokens, as places in `words`.
        lines: For each of those, the number of its line. No window crosses a line's end.
    """

    def __init__(
        self, tokens: Sequence[Sequence[str]], normalise: Callable[[str], str], min_count: int
    ) -> None:
        spellings = Counter(chain.from_iterable(tokens))
        word_of = {spelling: normalise(spelling) for spelling in spellings}
        self.frequencies: Counter[str] = Counter()
        for spelling, count in spellings.items():
            self.frequencies[word_of[spelling]] += count
        self.words = [word for word, count in self.frequencies.most_common() if count >= min_count]
        numbers = {word: number for number, word in enumerate(self.words)}
        id_of = {spelling: numbers.get(word, -1) for spelling, word in word_of.items()}
        ids = np.fromiter(map(id_of.__getitem__, chain.from_iterable(tokens)), np.int32)
        lines = np.arange(len(tokens), dtype=np.int32).repeat([len(line) for line in tokens])
        self.ids, self.lines = ids[ids >= 0], lines[ids >= 0]

    def sentences(self, longest: int) -> Iterator[list[str]]:
        """The kept words of each line, a longer line in several pieces."""
        words = np.array(self.words, object)[self.ids]
        for line in np.split(words, np.flatnonzero(np.diff(self.lines)) + 1):
            yield from (line[at : at + longest].tolist() for at in range(0, len(line), longest))

    def cooccurrences(self, weights: Sequence[float]) -> sparse.csr_array:
        """[words, words], symmetric. Two words at a distance of d add `weights[d - 1]`."""
        shape = len(self.words), len(self.words)
        ahead = sparse.csr_array(shape)
        for distance, weight in enumerate(weights, 1):
            for start in range(0, len(self.ids), _PAIRS_AT_ONCE):
                span = slice(start, start + _PAIRS_AT_ONCE + distance)
                ids, lines = self.ids[span], self.lines[span]
                is_pair = lines[:-distance] == lines[distance:]
                places = ids[:-distance][is_pair], ids[distance:][is_pair]
                ahead += sparse.csr_array((np.full(len(places[0]), float(weight)), places), shape)
        return (ahead + ahead.T).tocsr()
