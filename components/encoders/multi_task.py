"""Several tasks on one featurizer of words."""

from collections.abc import Iterator, Mapping
from random import Random
from typing import Any

from pydantic import PositiveFloat
from torch import nn

from components.encoders.featurizer_with_heads import FeaturizerWithHeads, Instance
from components.encoders.input_adapters import InputAdapter
from components.encoders.words import Sentence, WordFeaturizer
from pipeline.contracts.neural import Head
from pipeline.errors import UserError


class MultiTask(FeaturizerWithHeads):
    """Several tasks on one featurizer. `in_y` and `out` have a column for each head, in order.

    A set trains the heads whose columns it has: all of them is joint training, and one each is
    alternating training.

    Args:
        featurizer: Gives a vector for each word.
        heads: Any of `tag_head`, `crf_head`, `biaffine_head`, `relation_head` and `class_head`.
        weights: What each head's loss is multiplied by; by default 1. A loss is a sum over words,
            pairs or sentences, so a head with one label for a sentence needs more.
    """

    def __init__(
        self,
        featurizer: WordFeaturizer,
        heads: list[Head],
        weights: list[PositiveFloat] | None = None,
    ) -> None:
        super().__init__(InputAdapter(featurizer), heads, weights or [1.0] * len(heads))
        self.heads = nn.ModuleList(heads)

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        heads = settings["heads"]
        if not (isinstance(heads, list) and 0 < len(heads) == len(settings["weights"] or heads)):
            yield "give a list of `heads`, and either no `weights` or one for each."

    def survey(self, *columns: list[Any]) -> None:
        if len(columns) != 1 + len(self.heads):
            raise UserError(f"it has {len(self.heads)} heads. Give `in_y` a column for each.")
        super().survey(*columns)

    def instances(
        self, words: Sentence, *targets: object | None, rng: Random
    ) -> Iterator[Instance]:
        """The sentence, if it trains any head."""
        if words and any(target is not None for target in targets):
            yield Instance(words, targets)

    def predict(self, words: list[list[str]]) -> tuple[list[Any], ...]:
        return tuple(self.predict_by_head(words))
