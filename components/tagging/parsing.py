"""A graph-based dependency parser (Dozat and Manning, 2017), as a head."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from components.encoders.layers.dropout import Dropout, Rate
from components.encoders.layers.inventory import Inventoried
from components.encoders.words import Size
from components.tagging.trees import best_tree
from components.text.labels import label_coverage
from pipeline.contracts import LabelCoverage
from pipeline.contracts.neural import Head, Loss
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError

MAX_WORDS = 1000
ROOT = "root"

Arc = tuple[int, str]
"""A word's head, counted from 1 with 0 for the root, and its relation."""


class Biaffine(nn.Module):
    """Scores pairs of vectors: a bilinear form for each output, with each side's own bias."""

    def __init__(self, inputs: int, size: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.sides = nn.ModuleList(
            nn.Sequential(nn.Linear(inputs, size), nn.GELU(), Dropout(dropout)) for _ in range(2)
        )
        self.form = nn.Parameter(torch.zeros(outputs, size + 1, size + 1))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """[pairs, outputs], for each vector of `first` with the same one of `second`."""
        return torch.einsum("pi,oij,pj->po", self._side(0, first), self.form, self._side(1, second))

    def crossed(self, first: Tensor, second: Tensor) -> Tensor:
        """[sequences, first's, second's, outputs], for padded sequences."""
        halfway = torch.einsum("sfi,oij->sfoj", self._side(0, first), self.form)
        return torch.einsum("sfoj,stj->sfto", halfway, self._side(1, second))

    def _side(self, number: int, values: Tensor) -> Tensor:
        return nn.functional.pad(self.sides[number](values), (0, 1), value=1.0)


class BiaffineHead(Inventoried, Head):
    """Each word's head and relation. A prediction is always a tree, with one word under the root.

    Args:
        arc_size: The numbers that a word is reduced to, to choose its head.
        label_size: The same, to choose the relation.
        dropout: On both.
    """

    def __init__(self, arc_size: Size = 256, label_size: Size = 64, dropout: Rate = 0.3) -> None:
        super().__init__()
        self._arc_size, self._label_size, self._dropout = arc_size, label_size, dropout

    def build(self, size: int) -> None:
        """The layers for arcs. Those for relations have to wait for their labels."""
        self.root = nn.Parameter(torch.zeros(size))
        self.arcs = Biaffine(size, self._arc_size, 1, self._dropout)

    def survey(self, targets: Iterable[Sequence[Arc | None]]) -> None:
        if not (labels := {arc[1] for arcs in targets for arc in arcs if arc}):
            raise UserError("no word of the training data has a head. Give `arcs` in `in_y`.")
        self.set_inventory(labels)

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the relations in a column of arcs. As in LAS, a subtype doesn't count."""
        labels = (arc[1].partition(":")[0] for arcs in columns[0] or () for arc in arcs if arc)
        yield label_coverage(labels, sorted({label.partition(":")[0] for label in self.inventory}))

    def refusals(self, *inputs: list[Any]) -> Iterator[tuple[int, str]]:
        """The sentences that are too long."""
        return long_sentences(inputs[0])

    def make_layers(self) -> None:
        self.labels = Biaffine(len(self.root), self._label_size, len(self.inventory), self._dropout)

    def loss(self, vectors: Vectors, targets: Sequence[Sequence[Arc | None]]) -> Loss:
        """The cross-entropy of the head, plus that of the relation given the right head."""
        known = np.array(
            [
                (row, word, arc[0], self.numbers[arc[1]])
                for row, arcs in enumerate(targets)
                for word, arc in enumerate(arcs, 1)
                if arc and arc[0] <= len(arcs) and arc[0] != word
            ],
            np.int64,
        ).reshape(-1, 4)
        rows, words, heads, labels = vectors.packing.tensor(known).T
        with torch.autocast(rows.device.type, enabled=False):
            nodes, scores = self._scores(vectors)
            relations = self.labels(nodes[rows, words], nodes[rows, heads])
        cross_entropy = nn.functional.cross_entropy
        total = cross_entropy(scores[rows, words - 1], heads, reduction="sum")
        return Loss(total + cross_entropy(relations, labels, reduction="sum"), len(known))

    def predict(self, vectors: Vectors) -> list[list[Arc]]:
        """The best tree, and then each arc's relation."""
        packing = vectors.packing
        with torch.autocast(packing.device.type, enabled=False):
            nodes, scores = self._scores(vectors)
            by_sentence = zip(scores.log_softmax(2).cpu().numpy(), packing.lengths, strict=True)
            trees = [
                best_tree(arc_scores[:count, : count + 1]) for arc_scores, count in by_sentence
            ]
            heads = packing.tensor(np.concatenate(trees))
            rows = packing.tensor(np.arange(len(trees)).repeat(packing.lengths))
            relations = self.labels(vectors.values.float(), nodes[rows, heads])
        if ROOT in self.numbers:  # it belongs to the word under the root, and to no other
            relations[:, self.numbers[ROOT]] = torch.where(heads == 0, torch.inf, -torch.inf)
        labels = iter(relations.argmax(1).tolist())
        return [[(head, self.inventory[next(labels)]) for head in tree] for tree in trees]

    def _scores(self, vectors: Vectors) -> tuple[Tensor, Tensor]:
        """The root and the words, padded; and [sentences, word, head]."""
        values, packing = vectors
        require_short(packing)
        words = packing.pad(values.float())
        nodes = torch.cat([self.root.expand(len(words), 1, -1), words], 1)
        is_head = nn.functional.pad(packing.mask, (1, 0), value=True)[:, None]
        places = torch.arange(nodes.shape[1], device=nodes.device)
        scores = self.arcs.crossed(words, nodes).squeeze(3)
        return nodes, scores.masked_fill(~is_head | (places[1:, None] == places), -torch.inf)


def long_sentences(sentences: Iterable[Sized]) -> Iterator[tuple[int, str]]:
    """The row of each that is over the limit, and why: scoring all pairs of words is quadratic."""
    for row, words in enumerate(sentences):
        if len(words) > MAX_WORDS:
            yield (
                row,
                f"a sentence has {len(words):,} words, and the limit is {MAX_WORDS:,}. Split it.",
            )


def require_short(packing: Packing) -> None:
    """Raise if a sentence of the batch is over the limit."""
    for _, cause in long_sentences(map(range, packing.lengths)):
        raise UserError(cause)
