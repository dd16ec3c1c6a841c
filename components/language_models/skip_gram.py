"""Pretraining a featurizer of words by the skip-gram objective."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from components.encoders.words import ContextFree
from components.language_models.lstm_states import Line
from components.language_models.vocabulary import UNKNOWN, TextVocabulary
from pipeline.contracts.neural import Loss, Model
from pipeline.errors import UserError

_STRETCH, _SHARED_NEGATIVES = 64, 64


class SkipGram(Model):
    """Teaches a featurizer of letters to tell each word's neighbours from random words.

    Every word is read, however rare; the neighbours are those of the vocabulary. `transferred`
    takes the featurizer into another model.

    Args:
        featurizer: A `char_cnn`, a `char_bilstm` or `word_features`.
        vocabulary: `{ref: STEP}` of a `text_vocabulary` of words.
        window: How many words on each side are neighbours. A small one brings out the grammar.
        negatives: How much the random words weigh together, against each neighbour.
        subsample: Words with a higher share of the corpus than this are thinned out.
    """

    noise: Tensor

    def __init__(
        self,
        featurizer: ContextFree,
        vocabulary: TextVocabulary,
        window: PositiveInt = 2,
        negatives: PositiveInt = 5,
        subsample: PositiveFloat = 1e-2,
    ) -> None:
        super().__init__()
        if not vocabulary.by_words:
            raise UserError("its vocabulary must have `unit: word`.")
        self.featurizer, self._vocabulary = featurizer, vocabulary
        self._window, self._negatives = window, negatives
        counts = np.array(vocabulary.counts, float)
        self._kept = (subsample * counts.sum() / counts.clip(1)) ** 0.5
        self.register_buffer("noise", torch.tensor(counts**0.75).float(), persistent=False)
        self.projection = nn.Linear(featurizer.size, featurizer.size)
        self.contexts = nn.Embedding(len(counts), featurizer.size)
        nn.init.zeros_(self.contexts.weight)

    def featurizer_inputs(self, *inputs: list[str]) -> Iterable[Sequence[str]]:
        return map(self._vocabulary.split, inputs[0])

    def instances(self, text: str, rng: Random) -> Iterator[Line]:
        forms = self._vocabulary.split(text)
        ids = self._vocabulary.ids(forms)[1:-1]
        kept = [at for at, chance in enumerate(self._kept[ids].tolist()) if rng.random() < chance]
        for start in range(0, len(kept) - 1, _STRETCH):
            places = kept[start : start + _STRETCH]
            yield Line(ids[places], [forms[at] for at in places])

    def size(self, instance: Line) -> int:
        return len(instance.ids)

    def forward(self, batch: Sequence[Line]) -> Loss:
        """Over the pairs of neighbours. A batch shares its random words, in one matrix product."""
        values, packing = self.featurizer([line.forms for line in batch])
        words, ids = self.projection(values), np.concatenate([line.ids for line in batch])
        owners = np.arange(len(batch)).repeat(packing.lengths)
        steps = [step for step in range(-self._window, self._window + 1) if step]
        near = np.arange(len(ids))[:, None] + steps
        inside = near.clip(0, len(ids) - 1)
        is_pair = (near == inside) & (owners[inside] == owners[:, None]) & (ids[inside] != UNKNOWN)
        pairs = packing.tensor(is_pair)
        real = (self.contexts(packing.tensor(ids[inside])) * words[:, None]).sum(2).float()
        drawn = torch.multinomial(self.noise, _SHARED_NEGATIVES, replacement=True)
        false = nn.functional.softplus((words @ self.contexts(drawn).T).float()).mean(1, True)
        losses = nn.functional.softplus(-real) + self._negatives * false
        return Loss((losses * pairs).sum(), int(is_pair.sum()))

    def predict(self, text: list[str]) -> list[np.ndarray]:
        """For each text, the vectors of its words."""
        lines = map(self._vocabulary.split, text)
        empty = np.zeros((0, self.featurizer.size), np.float32)
        return [
            self.featurizer([words]).values.float().cpu().numpy() if words else empty
            for words in lines
        ]
