"""What lies between a Model's examples and its featurizer: tokenizing, and windows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby
from random import Random
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch import Tensor

from components.encoders.words import WordFeaturizer
from components.text.pairs import Text, sides
from components.text.tokenizers import word_tokenizer
from pipeline.contracts.neural import Featurizer
from pipeline.contracts.packing import Packing, Vectors, within_budget

if TYPE_CHECKING:  # transformers takes seconds to import, and most taggers do without it
    from components.encoders.transformer.model import Transformer
    from components.encoders.transformer.tokenizer import Encoding

WINDOWS_WITH_GRADIENTS = 8
"""Of a longer training text, a random choice of that many. The others are only read."""

_END_OF_TEXT = "</text>"


class InputAdapter:
    """Hands examples to a featurizer. This one takes sentences that are lists of words already."""

    def __init__(self, featurizer: Featurizer) -> None:
        self.featurizer = featurizer

    def prepare(self, examples: Sequence[Any]) -> Sequence[Any]:
        """Each example in the form that `cost` and `vectors` take."""
        return examples

    def surveyed(self, examples: Sequence[Any]) -> Iterable[Any]:
        """The examples in the form that the featurizer's `survey` takes."""
        return self.prepare(examples)

    def for_training(self, inputs: Any, rng: Random) -> Any:
        """A prepared example as one epoch trains on it."""
        return inputs

    def cost(self, inputs: Any) -> int:
        """The number of tokens in a prepared example."""
        featurizer = self.featurizer
        return featurizer.cost(inputs) if isinstance(featurizer, WordFeaturizer) else len(inputs)

    def vectors(self, batch: Sequence[Any], max_tokens: int) -> Vectors:
        """One sequence of vectors for each prepared example."""
        vectors: Vectors = self.featurizer(batch)
        return vectors


class TextAsWords(InputAdapter):
    """Texts for a featurizer of words. A mark ends each, so that even an empty one has a token."""

    def __init__(self, featurizer: Featurizer, max_length: int | None) -> None:
        super().__init__(featurizer)
        self._max_length = max_length

    def prepare(self, examples: Sequence[Text]) -> list[list[str]]:
        return [self._words(sides(text)) for text in examples]

    def _words(self, texts: list[Any]) -> list[str]:
        most = self._max_length // len(texts) - 1 if self._max_length else None
        return [word for words in word_tokenizer(texts) for word in (*words[:most], _END_OF_TEXT)]


class TextInWindows(InputAdapter):
    """Texts for a transformer, which reads a long one in several windows.

    With a `summary` token, an example gets one vector: the mean of that token over its windows.
    Otherwise it gets the vectors of all its tokens.
    """

    featurizer: "Transformer"

    def __init__(
        self,
        featurizer: "Transformer",
        max_length: int | None,
        summary: Literal["first", "last"] | None,
    ) -> None:
        super().__init__(featurizer)
        self._max_length, self._summary = max_length, summary

    def prepare(self, examples: Sequence[Text]) -> list[list["Encoding"]]:
        longest, cuts = self.featurizer.max_length, self._max_length is not None
        length = min(self._max_length or longest, longest)
        return self.featurizer.tokenizer.encode_windows(examples, length, cuts)

    def surveyed(self, examples: Sequence[Text]) -> Iterable[str]:
        return (side for text in examples for side in sides(text))

    def for_training(self, inputs: list["Encoding"], rng: Random) -> list["Encoding"]:
        return rng.sample(inputs, len(inputs)) if len(inputs) > WINDOWS_WITH_GRADIENTS else inputs

    def cost(self, inputs: list["Encoding"]) -> int:
        return sum(len(window.ids) for window in inputs)

    def vectors(self, batch: Sequence[list["Encoding"]], max_tokens: int) -> Vectors:
        values = torch.cat([self._encode(*one_pass) for one_pass in _passes(batch, max_tokens)])
        if not self._summary:
            return Vectors(values, Packing(list(map(self.cost, batch)), values.device))
        summaries = Packing(list(map(len, batch)), values.device).mean(values.float())
        return Vectors(summaries, Packing([1] * len(batch), values.device))

    def _encode(self, windows: Sequence["Encoding"], has_gradients: bool) -> Tensor:
        with nullcontext() if has_gradients else torch.no_grad():
            if self._summary == "first":
                return self.featurizer.first_tokens(windows)
            vectors: Vectors = self.featurizer(windows)
        return vectors.packing.last(vectors.values) if self._summary else vectors.values


def _passes(
    batch: Sequence[list["Encoding"]], max_tokens: int
) -> Iterator[tuple[list["Encoding"], bool]]:
    """The batch's windows, cut into forward passes, each with whether it gets gradients."""
    numbered = (pair for windows in batch for pair in enumerate(windows))
    is_training = torch.is_grad_enabled()
    runs = groupby(numbered, lambda pair: pair[0] < WINDOWS_WITH_GRADIENTS or not is_training)
    for has_gradients, run in runs:
        windows = (window for _, window in run)
        for one_pass in within_budget(windows, lambda window: len(window.ids), max_tokens):
            yield one_pass, has_gradients
