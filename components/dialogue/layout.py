"""A schema's text and a passage -> the encoder's passes, and where each item lies in them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from components.dialogue.passage import Indices, Passage, Tokenize
from components.encoders.transformer.tokenizer import Encoding, Ints, PairLayout


class Item(NamedTuple):
    """The text of a service, an intent, a slot or a value, under a name to find it by."""

    name: Hashable
    text: str


Group = Sequence[Item]
"""Items that are read under the first one, as values are under their slot."""
Prompt = Sequence[Group]
"""What one pass reads ahead of the passage, if it fits."""


class _Chunk(NamedTuple):
    name: Hashable
    ids: Ints


class Layout:
    """Nothing is cut: a long prompt goes in pieces, and each piece meets all of a long passage.

    A row is a token's place in the passes, laid end to end.
    """

    def __init__(
        self,
        prompts: Sequence[Prompt],
        passage: Passage,
        tokenize: Tokenize,
        pair: PairLayout,
        max_length: int,
    ) -> None:
        self.passage = passage
        self.encodings: list[Encoding] = []
        self.size = 0
        self._rows: dict[Hashable, list[int]] = defaultdict(list)
        self._openings: dict[Hashable, list[int]] = defaultdict(list)
        self._passage_rows: dict[Hashable, Indices] = {}
        room = max_length - pair.special_count
        for prompt in prompts:
            groups = [
                [_Chunk(i.name, tokenize(f" {i.text}").ids) for i in group] for group in prompt
            ]
            wanted = sum(len(chunk.ids) for group in groups for chunk in group)
            window = min(len(passage.ids), max(room - wanted, room // 2))
            for piece in _pieces(groups, room - window):
                self._add(piece, window, pair)

    def rows(self, name: Hashable) -> Sequence[int]:
        """An item's tokens, in every pass that has them."""
        return self._rows[name]

    def openings(self, name: Hashable) -> Sequence[int]:
        """The first token, [CLS], of every pass that has the item."""
        return self._openings[name]

    def passage_rows(self, name: Hashable, positions: Indices) -> Sequence[int]:
        """Tokens of the passage, as read beside the item."""
        rows: list[int] = self._passage_rows[name][positions].tolist()
        return rows

    def _add(self, piece: Sequence[_Chunk], window: int, pair: PairLayout) -> None:
        prompt = np.concatenate([chunk.ids for chunk in piece])
        passage_rows = []
        for start in range(0, len(self.passage.ids), window):
            part = self.passage.ids[start : start + window]
            row = self.size + len(pair.before)
            for name, ids in piece:
                self._rows[name] += range(row, row + len(ids))
                self._openings[name].append(self.size)
                row += len(ids)
            passage_rows.append(self.size + pair.second_start(prompt) + np.arange(len(part)))
            self.encodings.append(pair.join(prompt, part))
            self.size += len(self.encodings[-1].ids)
        joined = np.concatenate(passage_rows)
        for name, _ in piece:
            self._passage_rows.setdefault(name, joined)


def _pieces(groups: Sequence[Sequence[_Chunk]], room: int) -> Iterator[list[_Chunk]]:
    """A group that goes on in a new piece repeats its heading there."""
    piece: list[_Chunk] = []
    used, half = 0, room // 2
    for group in groups:
        for item in group:
            for start in range(0, len(item.ids), half):
                ids = item.ids[start : start + half]
                if used + len(ids) > room:
                    yield piece
                    piece = [] if item is group[0] else [_Chunk(None, group[0].ids[:half])]
                    used = sum(len(chunk.ids) for chunk in piece)
                piece.append(_Chunk(item.name, ids))
                used += len(ids)
    yield piece
