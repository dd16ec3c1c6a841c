"""One vector for a whole text, from a transformer that stays as it is."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from torch import nn

from components.encoders.keeping import KeptAsEncoder
from components.encoders.sources import POOLING_FILE, locate
from components.encoders.transformer import Transformer
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import NeuralTransform
from pipeline.errors import UserError

_TEXTS_AT_ONCE = 50_000
# sentence-transformers has written a flag for each mode, and later its name.
_MODES = {"mean": ("pooling_mode_mean_tokens", "mean"), "first": ("pooling_mode_cls_token", "cls")}


class SentenceEncoder(NeuralTransform, KeptAsEncoder):
    """A vector of length 1 for each text, as sentence-transformers' models give it.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        pooling: The mean of the tokens' vectors, or the first one. By default as the model's files
            say, or else the mean.
        max_length: A text with more tokens is cut.
    """

    def __init__(
        self,
        encoder: Pretrained,
        pooling: Literal["mean", "first"] | None = None,
        max_length: Annotated[int, Field(ge=8)] = 256,
    ) -> None:
        super().__init__()
        folder = locate(encoder, with_weights=False).folder
        modules = folder / "modules.json"
        if modules.exists() and b"Dense" in modules.read_bytes():
            raise UserError(f"{encoder} ends in a dense layer, which is not read. Name another.")
        self.encoder, self._pooling = Transformer(encoder), pooling or _own_pooling(folder)
        self.size = self.encoder.size
        self._max_length = min(max_length, self.encoder.max_length)

    def __call__(self, text: list[str | tuple[str, str]]) -> list[np.ndarray]:
        return list(self.matrix(text))

    def matrix(self, texts: Sequence[str | tuple[str, str]]) -> np.ndarray:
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
        """Write the encoder, and how it pools."""
        super().save(folder)
        (folder / POOLING_FILE).parent.mkdir()
        (folder / POOLING_FILE).write_text(json.dumps({_MODES[self._pooling][0]: True}))


def _own_pooling(folder: Path) -> str:
    if not (folder / POOLING_FILE).exists():
        return "mean"
    settings = json.loads((folder / POOLING_FILE).read_bytes())
    modes = {key: value for key, value in settings.items() if key.startswith("pooling_mode")}
    chosen = [key if value is True else value for key, value in modes.items() if value]
    for name, spellings in _MODES.items():
        if len(chosen) == 1 and chosen[0] in spellings:
            return name
    raise UserError(f"{folder / POOLING_FILE} names neither the mean nor the first. Set `pooling`.")
