"""A transformer's subword vectors as word vectors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from components.encoders.transformer.model import Transformer
from components.encoders.transformer.tokenizer import Encoding, Ints
from components.encoders.transformer.trained_head import start_from_tagger
from components.encoders.words import Sentence, WordFeaturizer
from components.encoders.words.cache import VectorCache
from pipeline.contracts.packing import CPU_TOKENS, GPU_TOKENS, Packing, Vectors, within_budget


class TransformerWords(WordFeaturizer):
    """Each word's vector from those of its subwords.

    A sentence that is too long for the encoder is read in overlapping windows.

    Args:
        encoder: A `transformer`.
        pooling: The first one's, as stock taggers have it; or the mean, which suits `frozen`.
        frozen: Leave it as it is. Training then computes each sentence once, and keeps up to 1 GiB.
        new_letters: In place of the encoder's own `new_letters`.
    """

    format_1_defaults: ClassVar = {"new_letters": False}

    def __init__(
        self,
        encoder: Transformer,
        pooling: Literal["first", "mean"] = "first",
        frozen: bool = False,
        new_letters: bool | None = None,
    ) -> None:
        super().__init__()
        self.encoder, self.size, self._frozen = encoder, encoder.size, frozen
        self.pooling = pooling
        if new_letters is not None:
            encoder.new_letters = new_letters
        encoder.requires_grad_(not frozen)
        self._layout = encoder.tokenizer.pair_layout
        self._subwords = lru_cache(2**18)(self._tokenize)
        self._cache = VectorCache()

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        return not settings["frozen"]

    def survey(self, sequences: Iterable[Sentence]) -> None:
        """Show the encoder the sentences. If it is frozen, it reads them now."""
        sentences = [sentence for sentence in sequences if sentence]
        super().survey(sentences)
        self._subwords.cache_clear()
        if self._frozen:
            self.encoder.eval()
            self._cache.fill(sentences, self._encode, self.cost)

    def start_tag_layer(self, layer: nn.Linear, tags: Sequence[str]) -> None:
        start_from_tagger(self.encoder, layer, tags)

    def cost(self, sentence: Sentence) -> int:
        return sum(len(self._subwords(word)) for word in sentence) + 2

    def forward(self, batch: Sequence[Sentence]) -> Vectors:
        packing = Packing([len(sentence) for sentence in batch], self.encoder.device)
        if not (self._frozen and self.training):
            return Vectors(self._encode(batch), packing)
        self.encoder.eval()
        return Vectors(self._cache.recall(batch, self._encode), packing)

    def _encode(self, batch: Sequence[Sentence]) -> Tensor:
        words = [[self._subwords(word) for word in sentence] for sentence in batch]
        windows = [
            window for of_sentence in words for window in self._windows(np.concatenate(of_sentence))
        ]
        parts = []
        # On a CPU, small passes let a server answer others during a very long sentence.
        is_cpu = self.encoder.device.type == "cpu"
        budget = CPU_TOKENS if is_cpu and not self.training else GPU_TOKENS
        for group in within_budget(windows, lambda window: len(window[0].ids), budget):
            encodings, is_core = zip(*group, strict=True)
            values, packing = self.encoder(encodings)
            rows = packing.tensor(np.flatnonzero(np.concatenate(is_core)))
            parts.append(values.index_select(0, rows).float())
        by_word = Packing(
            [len(ids) for of_sentence in words for ids in of_sentence], parts[0].device
        )
        return (by_word.first if self.pooling == "first" else by_word.mean)(torch.cat(parts))

    def _windows(self, ids: Ints) -> Iterator[tuple[Encoding, np.ndarray]]:
        """Model inputs, each with which tokens it answers for. The others are context."""
        room = self.encoder.max_length - self._layout.single_count
        margin = room // 8 if len(ids) > room else 0
        for start in range(0, len(ids), room - 2 * margin):
            first, end = max(0, start - margin), min(len(ids), start + room - 2 * margin)
            window = self._layout.single(ids[first : end + margin])
            places = np.arange(len(window.ids)) + first - len(self._layout.before)
            yield window, (start <= places) & (places < end)

    def _tokenize(self, word: str) -> Ints:
        # Some tokenizers tell a word's start by its space, and some drop an invisible word.
        tokens = self.encoder.tokenizer.tokenize([f" {word}", " _"])
        return next(found.ids for found in tokens.values() if len(found.ids))
