"""One vector for a whole text, from a transformer that stays as it is."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import nn

from components.encoders.sentence_modules import SentenceModules
from components.encoders.transformer.holder import TransformerHolder
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.options import (
    DEFAULT_OPTIONS,
    FineTuningOptions,
    TransformerOptions,
)
from components.encoders.transformer.sources import copy_sentence_modules
from components.encoders.transformer.tokenizer import Encoding
from components.text.pairs import Text
from pipeline.contracts import Pretrained, SavedModel
from pipeline.contracts.neural import NeuralTransform
from pipeline.contracts.packing import Packing
from pipeline.errors import UserError

_TEXTS_AT_ONCE = 50_000
_MODES = {"mean": "mean", "first": "cls", "last": "lasttoken"}


class SentenceEncoder(NeuralTransform, TransformerHolder):
    """A vector of length 1 for each text, as sentence-transformers gives it.

    It follows the model's own files in letter case, prompts, pooling and dense layers. Where the
    library would cut a long text, it reads all of it in windows, and takes their mean.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        pooling: The mean of the tokens' vectors, the first one or the last. By default as the
            model's files say, or else the mean.
        max_length: Cut each text to this many tokens. By default nothing is cut.
    """

    format_1_defaults: ClassVar = {"max_length": 256}

    def __init__(
        self,
        encoder: Pretrained,
        pooling: Literal["mean", "first", "last"] | None = None,
        max_length: Annotated[int, Field(ge=8)] | None = None,
        options: TransformerOptions = DEFAULT_OPTIONS,
    ) -> None:
        super().__init__()
        self.encoder = Transformer(encoder, FineTuningOptions(**vars(options)))
        if (
            pooling == "first"
            and self.encoder.family.sums_up_last
            and not isinstance(encoder, SavedModel)
        ):
            raise UserError(
                f"{encoder} is a decoder, whose first token sees no other. Pool `last`."
            )
        self.pooler = SentenceModules(
            self.encoder.source, self.encoder.size, pooling and _MODES[pooling]
        )
        self.size, self._cuts = self.pooler.size, max_length is not None
        trained_length = self.pooler.max_length or self.encoder.tokenizer.stated_length
        self._length = min(max_length or trained_length, self.encoder.max_length)

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        return False

    def __call__(self, text: list[Text]) -> list[np.ndarray]:
        return list(self.matrix(text))

    def matrix(self, texts: Sequence[Text], prompt: str | None = None) -> np.ndarray:
        """[texts, size]. A repeated text is read once. `prompt` replaces the default one."""
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        distinct, parts = list(numbers), [np.zeros((0, self.size), np.float32)]
        prompt = self.pooler.prompt() if prompt is None else prompt
        with self.inference():
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                parts.append(self._embed(distinct[start : start + _TEXTS_AT_ONCE], prompt))
        matrix = np.concatenate(parts)
        return matrix if len(numbers) == len(texts) else matrix[[numbers[text] for text in texts]]

    def save(self, folder: Path) -> None:
        """Write the encoder, and all that turns its tokens into one vector."""
        super().save(folder)
        copy_sentence_modules(self.encoder.source, folder)
        self.pooler.save_choices(folder)

    def _embed(self, texts: Sequence[Text], prompt: str) -> np.ndarray:
        tokenizer = self.encoder.tokenizer
        if self.pooler.lowercase:
            texts, prompt = list(map(_lowercase, texts)), prompt.lower()
        by_text = tokenizer.encode_windows(texts, self._length, self._cuts, prompt)
        skipped = 0
        if prompt and not self.pooler.includes_prompt:
            skipped = len(tokenizer.pair_layout.before) + len(
                tokenizer.tokenize([prompt])[prompt].ids
            )
        windows = [window for of_text in by_text for window in of_text]

        def pool(batch: list[Encoding]) -> list[torch.Tensor]:
            return list(self.pooler.pool(self.encoder(batch), skipped))

        pooled = torch.stack(self.in_batches(windows, lambda window: len(window.ids), pool))
        with torch.autocast(pooled.device.type, enabled=False):
            means = Packing([len(of_text) for of_text in by_text], pooled.device).mean(pooled)
            vectors: np.ndarray = nn.functional.normalize(self.pooler.layers(means)).cpu().numpy()
        return vectors


def _lowercase(text: Text) -> Text:
    return text.lower() if isinstance(text, str) else (text[0].lower(), text[1].lower())
