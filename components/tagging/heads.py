"""Word vectors -> tags. A target is a sentence's tags, with None for a word that has none."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from components.encoders.layers.inventory import Inventoried
from components.tagging import crf
from components.tagging.entities import has_role, parts, tag_coverage
from pipeline.contracts import LabelCoverage
from pipeline.contracts.neural import Head, Loss
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

Tags = Sequence[str | None]
_UNKNOWN = -1


class TagHead(Inventoried, Head):
    """Each word's tag on its own, by one linear layer."""

    def survey(self, targets: Iterable[Tags]) -> None:
        if not (found := {tag for tags in targets for tag in tags if tag is not None}):
            raise UserError("no word of the training data has a tag. Check the column in `in_y`.")
        self.set_inventory(found)

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        yield tag_coverage(columns[0] or (), self.inventory)

    def make_layers(self) -> None:
        self.projection = nn.Linear(self.input_size, len(self.inventory))

    def loss(self, vectors: Vectors, targets: Sequence[Tags]) -> Loss:
        """The cross-entropy, summed over the words that have a tag."""
        gold = np.array([self.numbers.get(tag or "", _UNKNOWN) for tags in targets for tag in tags])
        total = self._total(self.scores(vectors), vectors.packing.tensor(gold))
        return Loss(total, int((gold != _UNKNOWN).sum()))

    def predict(self, vectors: Vectors) -> list[list[str]]:
        return self.decode(self.scores(vectors))

    def decode(self, scores: Vectors) -> list[list[str]]:
        """The tags that have the best scores."""
        return scores.packing.split([self.inventory[n] for n in self._best(scores).tolist()])

    def decode_with_probabilities(self, scores: Vectors) -> list[tuple[list[str], list[float]]]:
        """For each sentence, the best tags and the probability of each."""
        values, packing = scores
        best = self._best(scores)
        # The loss's slope at a gold tag is its marginal probability less 1, also for a CRF.
        with torch.enable_grad():
            values = values.detach().requires_grad_()
            [slopes] = torch.autograd.grad(self._total(Vectors(values, packing), best), values)
        chances = (1 + slopes.gather(1, best[:, None])[:, 0]).clamp(0, 1).tolist()
        tags = [self.inventory[number] for number in best.tolist()]
        return list(zip(packing.split(tags), packing.split(chances), strict=True))

    def scores(self, vectors: Vectors) -> Vectors:
        """Each word's score for each tag."""
        with torch.autocast(vectors.values.device.type, enabled=False):  # bf16 would tie tags
            return Vectors(self.projection(vectors.values.float()), vectors.packing)

    def _total(self, scores: Vectors, gold: Tensor) -> Tensor:
        return nn.functional.cross_entropy(
            scores.values, gold, ignore_index=_UNKNOWN, reduction="sum"
        )

    def _best(self, scores: Vectors) -> Tensor:
        return scores.values.argmax(1)


class CrfHead(TagHead):
    """A sentence's tags together, by a linear-chain conditional random field.

    An entity's I or E tag can only go on from its B or I, unless the training data does not.
    """

    penalties: Tensor

    def survey(self, targets: Iterable[Tags]) -> None:
        """Collect the tags, and rule out the steps that break an entity."""
        sentences = [tags for tags in targets if tags]
        super().survey(sentences)
        befores = [*self.inventory, ""]
        roles, kinds = np.array([parts(tag) if has_role(tag) else ("O", "") for tag in befores]).T
        kind_numbers = np.unique(kinds, return_inverse=True)[1]
        goes_on = np.isin(roles, ("B", "I"))[:, None] & (kind_numbers[:, None] == kind_numbers)
        is_ruled_out = (np.isin(roles, ("I", "E")) & (kinds != "")) & ~goes_on
        rows = self.numbers | {"": len(self.inventory)}
        for before, tag in {pair for tags in sentences for pair in pairwise(["", *tags])}:
            if before in rows and tag in rows:
                is_ruled_out[rows[before], rows[tag]] = False
        self.penalties[torch.from_numpy(is_ruled_out)] = crf.IMPOSSIBLE

    def make_layers(self) -> None:
        """Also the score of each step from a tag to a tag. The last is a sentence's edge."""
        super().make_layers()
        count = len(self.inventory) + 1
        self.transitions = nn.Parameter(torch.zeros(count, count))
        self.register_buffer("penalties", torch.zeros(count, count))

    def _total(self, scores: Vectors, gold: Tensor) -> Tensor:
        tags = torch.arange(len(self.inventory), device=gold.device)
        is_allowed = (gold[:, None] == tags) | (gold[:, None] == _UNKNOWN)
        return crf.negative_log_likelihood(scores, self.transitions + self.penalties, is_allowed)

    def _best(self, scores: Vectors) -> Tensor:
        return crf.viterbi(scores, self.transitions + self.penalties)
