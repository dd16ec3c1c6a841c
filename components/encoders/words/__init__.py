"""Featurizers that take sentences as lists of words, and give one vector for each word."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from pipeline.contracts.neural import Featurizer
from pipeline.contracts.packing import Packing, Vectors

Sentence = Sequence[str]
Size = Annotated[int, Field(gt=0, le=16384)]


class WordFeaturizer(Featurizer):
    """Its batches are sentences, none of them empty."""

    layer_count = 1
    """If above one, each vector is that many layers' side by side, for `transferred` to mix."""

    def start_tag_layer(self, layer: nn.Linear, tags: Sequence[str]) -> None:
        """Fill a new layer over these vectors from the tagger that it was pretrained in, if any."""

    def cost(self, sentence: Sentence) -> int:
        """The tokens that a sentence counts against the budget."""
        return len(sentence)

    def layers_from_input(self) -> list[list[nn.Parameter]]:
        """All its weights by layer, for a model that takes it over as pretrained."""
        return self.pretrained_layers() or [list(self.parameters())]


class ContextFree(WordFeaturizer):
    """One that looks at each word alone, and so computes a batch's repeated words only once."""

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(word, len(numbers)) for sentence in batch for word in sentence]
        distinct = self.of_words(list(numbers))
        packing = Packing([len(sentence) for sentence in batch], distinct.device)
        return Vectors(distinct.index_select(0, packing.tensor(rows)), packing)

    def of_words(self, words: Sequence[str]) -> Tensor:
        """The vectors of distinct words, as [words, size]."""
        raise NotImplementedError
