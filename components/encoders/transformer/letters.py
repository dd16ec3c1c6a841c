"""Giving an encoder the letters that it lacks. To M-BERT, a Komi word with `ӧ` is just unknown."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import nn

from components.encoders.transformer.sources import quietly
from components.encoders.transformer.tokenizer import Tokenizer
from pipeline.contracts.monitoring import tally

log = logging.getLogger(__name__)

LEAST_COUNT = 5
TOLERATED_UNKNOWN_PERCENT = 3  # M-BERT lacks even the dash, which is 1% of some texts
_LEAST_TOKENS_TO_JUDGE = 100


class UnknownTokens:
    """Counts the tokens that an encoder can't read: for the scores, and to warn once."""

    def __init__(self, encoder_name: str) -> None:
        self._name, self._unknown, self._total, self._has_warned = encoder_name, 0, 0, False

    def count(self, ids: np.ndarray, tokenizer: Tokenizer) -> None:
        """Take in the tokens of one batch."""
        of_text = ids[~np.isin(ids, tokenizer.framing_ids)]
        unknown = int(np.count_nonzero(of_text == tokenizer.unknown_id))
        tally("unknown_token_rate", unknown, len(of_text), TOLERATED_UNKNOWN_PERCENT)
        self._unknown, self._total = self._unknown + unknown, self._total + len(of_text)
        percent = 100 * self._unknown / max(self._total, _LEAST_TOKENS_TO_JUDGE)
        if percent > TOLERATED_UNKNOWN_PERCENT and not self._has_warned:
            self._has_warned = True
            log.warning(
                "%.0f%% of the tokens so far are unknown to %s, which lacks some of their letters. "
                "Name another encoder, or fine-tune this one with `new_letters: true`.",
                100 * self._unknown / self._total,
                self._name,
            )


def add_letters(tokenizer: Tokenizer, network: Any, texts: Iterable[str]) -> bool:
    """Add a token for each character that `texts` often needs, and tell whether there was any.

    It starts as the letter without its marks, or else as the unknown token.
    """
    known, counts = tokenizer.ids, Counter(tokenizer.unknown_characters(texts))
    new = [
        token
        for token, count in counts.most_common()
        if count >= LEAST_COUNT and token not in known
    ]
    if not new:
        return False
    tokenizer.add(new)
    rows = list(map(tokenizer.ids.__getitem__, new))
    models = [known.get(_unmarked(token), tokenizer.unknown_id) for token in new]
    with quietly():
        size = max(rows[-1] + 1, network.config.vocab_size)
        network.resize_token_embeddings(size, mean_resizing=False)
    layers = filter(None, (network.get_input_embeddings(), network.get_output_embeddings()))
    with torch.no_grad():
        for weight in nn.ModuleList(layers).parameters():
            weight[rows] = weight[models]
    log.info("Added %d tokens, such as %s", len(new), " ".join(new[:10]))
    return True


def _unmarked(token: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", token) if not unicodedata.combining(c))
