"""Giving an encoder the letters that it lacks. To M-BERT, a Komi word with `ӧ` is just unknown."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable

import torch
from torch import nn

from components.encoders.sources import quietly
from components.encoders.transformer import Transformer

log = logging.getLogger(__name__)

LEAST_COUNT = 5


def add_letters(encoder: Transformer, texts: Iterable[str]) -> None:
    """Add a token for each character that `texts` often needs.

    It starts as the letter without its marks, or else as the unknown token.
    """
    tokenizer, network = encoder.tokenizer, encoder.network
    known, counts = tokenizer.ids, Counter(tokenizer.unknown_characters(texts))
    new = [one for one, count in counts.most_common() if count >= LEAST_COUNT and one not in known]
    if not new:
        return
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


def _unmarked(token: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", token) if not unicodedata.combining(c))
