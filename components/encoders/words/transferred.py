"""What one run learned, as features for another."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from components.encoders.layers.standardiser import Standardiser
from components.encoders.words import Sentence, WordFeaturizer
from components.encoders.words.cache import VectorCache
from pipeline.contracts.neural import Model
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError


class Transferred(WordFeaturizer):
    """The word vectors inside a trained model: a language model, a `skip_gram`, a tagger or parser.

    Of a word-level language model it learns a mix of the layers, as ELMo does. Of a character-level
    one it takes the states at the word's ends, as Flair does.

    Args:
        source: `{ref: STEP}` of the `config_path` step that holds the model.
        frozen: False fine-tunes a copy of it.
    """

    def __init__(self, source: Model, frozen: bool = True) -> None:
        super().__init__()
        inner = getattr(source, "featurizer", None)
        if not isinstance(inner, WordFeaturizer):
            raise UserError(
                "its source gives no word vectors. A transformer's run goes in "
                "`transformer_words`, and an embedder's in `frozen_vectors`."
            )
        self._layers = inner.layer_count
        self.size, self._cache = inner.size // self._layers, VectorCache() if frozen else None
        if not frozen:
            self.tuned = inner = inner.trainable_copy()
        self._inner = [inner]  # a list hides a frozen one from training and from saving
        self.standardiser = Standardiser(inner.size)
        if self._layers > 1:
            self.mix = nn.Parameter(torch.zeros(self._layers))
            self.scale = nn.Parameter(torch.ones(1))

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        return not settings["frozen"]

    def survey(self, sequences: Iterable[Sentence]) -> None:
        """Standardise the source's vectors; and if it is frozen, keep them."""
        sentences = list(sequences)
        self._inner[0].eval()
        if self._cache:
            self._cache.fill(sentences, self._compute, self.cost)
        self.standardiser.fit(sentences, self._raw)

    def pretrained_layers(self) -> list[list[nn.Parameter]]:
        """A copy that is fine-tuned counts as one layer, unless it tells of its own."""
        if self._cache:
            return []
        return self.tuned.layers_from_input()

    def cost(self, sentence: Sentence) -> int:
        return self._inner[0].cost(sentence)

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        if self._cache:
            self._inner[0].eval()
        values = self.standardiser(self._raw(batch))
        if self._layers > 1:
            layers = values.unflatten(1, (self._layers, self.size))
            values = self.scale * (self.mix.softmax(0)[:, None] * layers).sum(1)
        return Vectors(values, Packing([len(sentence) for sentence in batch], values.device))

    def _raw(self, batch: Sequence[Sentence]) -> Tensor:
        remembers = self._cache if self.training else None
        return remembers.recall(batch, self._compute) if remembers else self._compute(batch)

    def _compute(self, batch: Sequence[Sentence]) -> Tensor:
        values: Tensor = self._inner[0](batch).values.float()
        return values
