"""One vector for a whole text, from a transformer that stays as it is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from torch import nn

from components.encoders.sources import locate, saved_size
from components.encoders.transformer import Transformer
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import NeuralTransform
from pipeline.errors import UserError

_TEXTS_AT_ONCE = 50_000


class SentenceEncoder(NeuralTransform):
    """A vector of length 1 for each text, as sentence-transformers' models give it.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        pooling: The mean of the tokens' vectors, or the first one. The model's page says which.
        max_length: A text with more tokens is cut.
    """

    def __init__(
        self,
        encoder: Pretrained,
        pooling: Literal["mean", "first"] = "mean",
        max_length: Annotated[int, Field(ge=8)] = 256,
    ) -> None:
        super().__init__()
        modules = locate(encoder, with_weights=False).folder / "modules.json"
        if modules.exists() and b"Dense" in modules.read_bytes():
            raise UserError(f"{encoder} ends in a dense layer, which is not read. Name another.")
        self.encoder, self._pooling = Transformer(encoder), pooling
        self.size = self.encoder.size
        self._max_length = min(max_length, self.encoder.max_length)

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        """The encoder's weights."""
        return saved_size(settings["encoder"])

    def __call__(self, text: list[str]) -> list[np.ndarray]:
        return list(self.matrix(text))

    def matrix(self, texts: list[str]) -> np.ndarray:
        """[texts, size]. A repeated text is read once."""
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        distinct, parts = list(numbers), [np.zeros((0, self.size), np.float32)]
        with self.inference():
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                chunk = distinct[start : start + _TEXTS_AT_ONCE]
                encodings = self.encoder.tokenizer.encode_cut(chunk, self._max_length)
                for batch in self.batches(encodings, lambda encoding: len(encoding.ids)):
                    values, packing = self.encoder(batch)
                    pool = packing.mean if self._pooling == "mean" else packing.first
                    parts.append(nn.functional.normalize(pool(values.float())).cpu().numpy())
        matrix = np.concatenate(parts)
        return matrix if len(numbers) == len(texts) else matrix[[numbers[text] for text in texts]]

    def save(self, folder: Path) -> None:
        """Write an ordinary Hugging Face folder."""
        self.encoder.save(folder)

    def load(self, folder: Path) -> None:
        """Nothing is left to load: the constructor was given `folder`."""

    def provenance(self) -> dict[str, Any]:
        """The encoder's name and revision."""
        return self.encoder.provenance()
