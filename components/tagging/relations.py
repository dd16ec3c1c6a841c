"""Relations between the entities of a sentence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from components.encoders.layers.dropout import Rate
from components.encoders.layers.inventory import Inventoried
from components.encoders.words import Size
from components.tagging.entities import Entity, entities
from components.tagging.parsing import Biaffine, long_sentences, require_short
from components.text.label_metrics import PERCENT, f1_score
from components.text.labels import label_coverage
from pipeline.contracts import LabelCoverage, Metric, Score
from pipeline.contracts.neural import Head, Loss
from pipeline.contracts.packing import Vectors

_UNRELATED = ""


class Relation(NamedTuple):
    """It goes from `head` to `tail`."""

    kind: str
    head: Entity
    tail: Entity


class Graph(NamedTuple):
    """A sentence's entities, and the relations among them."""

    entities: Sequence[Entity]
    relations: Sequence[Relation]


class PairLabels(NamedTuple):
    """`numbers[a, b]` is the relation in `kinds`, if entities should begin at the words a and b."""

    numbers: np.ndarray
    kinds: Sequence[str]


class RelationHead(Inventoried, Head):
    """Classifies each ordered pair of entities, by their first words. Most are unrelated.

    It trains on the gold entities. `relation_decoder` applies it to the predicted ones.

    Args:
        size: The numbers that a word is reduced to.
        dropout: On those.
    """

    def __init__(self, size: Size = 64, dropout: Rate = 0.2) -> None:
        super().__init__()
        self._size, self._dropout = size, dropout

    def survey(self, targets: Iterable[Graph]) -> None:
        self.set_inventory(
            [_UNRELATED, *(relation.kind for graph in targets for relation in graph.relations)]
        )

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the kinds of relation in a column of graphs."""
        kinds = (relation.kind for graph in columns[0] or () for relation in graph.relations)
        yield label_coverage(kinds, [kind for kind in self.inventory if kind != _UNRELATED])

    def refusals(self, *inputs: list[Any]) -> Iterator[tuple[int, str]]:
        """The sentences that are too long."""
        return long_sentences(inputs[0])

    def make_layers(self) -> None:
        self.pairs = Biaffine(self.input_size, self._size, len(self.inventory), self._dropout)

    def loss(self, vectors: Vectors, targets: Sequence[Graph]) -> Loss:
        """The cross-entropy, summed over the pairs."""
        values, packing = vectors
        pairs = []
        for first, graph in zip(packing.starts, targets, strict=True):
            kinds = {(relation.head, relation.tail): relation.kind for relation in graph.relations}
            for head, tail in permutations(graph.entities, 2):
                kind = self.numbers[kinds.get((head, tail), _UNRELATED)]
                pairs.append((first + head.start, first + tail.start, kind))
        heads, tails, gold = packing.tensor(np.array(pairs, np.int64).reshape(-1, 3)).T
        logits = self.pairs(values[heads], values[tails]).float()
        return Loss(nn.functional.cross_entropy(logits, gold, reduction="sum"), len(pairs))

    def predict(self, vectors: Vectors) -> list[PairLabels]:
        """The likeliest relation for every pair of words."""
        require_short(vectors.packing)
        found = []
        for words in vectors.values.float().split(vectors.packing.lengths):
            with torch.autocast(words.device.type, enabled=False):
                numbers = self.pairs.crossed(words[None], words[None])[0].argmax(2)
            found.append(PairLabels(numbers.short().cpu().numpy(), self.inventory))
        return found


def relation_decoder(tags: list[list[str]], pairs: list[PairLabels]) -> list[list[Relation]]:
    """The relations among the entities that `tags` mark, from a `relation_head`'s output."""
    return [
        [
            Relation(kind, head, tail)
            for head, tail in permutations(entities(of_sentence), 2)
            if (kind := labels.kinds[labels.numbers[head.start, tail.start]])
        ]
        for of_sentence, labels in zip(tags, pairs, strict=True)
    ]


class RelationF1(Metric):
    """F1 over relations. One is right only with its kind, direction and both whole entities."""

    value_range = PERCENT

    def __call__(self, graph: list[Graph], predicted: list[list[Relation]]) -> Score | None:
        sets = [
            (set(g.relations), set(guessed)) for g, guessed in zip(graph, predicted, strict=True)
        ]
        return f1_score(
            np.array([(len(g & guessed), len(g), len(guessed)) for g, guessed in sets], float)
        )
