"""A head of ours can start from the head that a checkpoint was fine-tuned with."""

import logging
from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn

from components.encoders.transformer.model import Transformer
from components.encoders.transformer.network import StockHead
from components.encoders.transformer.sources import loading, stored_weights

log = logging.getLogger(__name__)

_AS_IN_ROBERTA = ("classifier.dense", "classifier.out_proj")
_CLASSIFIER_LAYERS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "distilbert": ("pre_classifier", "classifier"),
    "bart": ("classification_head.dense", "classification_head.out_proj"),
    **dict.fromkeys(("roberta", "xlm-roberta", "camembert", "electra"), _AS_IN_ROBERTA),
}
"""The families whose classifier computes what a `class_head` with `pooling: first` does."""


def start_from_classifier(
    encoder: Transformer, dense: nn.Linear, output: nn.Linear, labels: Sequence[str]
) -> None:
    """Copy the hidden layer, and the rows of the labels that the checkpoint has too."""
    if layers := _CLASSIFIER_LAYERS.get(encoder.model_type):
        _copy(encoder, StockHead.LABELS, dict(zip(layers, (dense, output), strict=True)), labels)


def start_from_tagger(encoder: Transformer, output: nn.Linear, tags: Sequence[str]) -> None:
    """Copy the rows of the tags that the checkpoint has too."""
    if encoder.model_type != "modernbert":  # which has further layers ahead of that one
        _copy(encoder, StockHead.TAGS, {"classifier": output}, tags)


def _copy(
    encoder: Transformer, head: StockHead, layers: dict[str, nn.Linear], labels: Sequence[str]
) -> None:
    """`layers` go by their names in the checkpoint. The last one has a row for each label."""
    with loading(encoder.source):
        config = transformers.AutoConfig.from_pretrained(encoder.source.folder)
    if not (encoder.keeps_head and head.is_that_of(config)):
        return
    stored_rows = {str(label).casefold(): row for row, label in config.id2label.items()}
    shared = {
        row: stored_rows[label.casefold()]
        for row, label in enumerate(labels)
        if label.casefold() in stored_rows
    }
    names = [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
    stored = {name: tensor for name, tensor in stored_weights(encoder.source) if name in names}
    if not shared or len(stored) < len(names):
        return
    *hidden, (output_name, output) = layers.items()
    for name, layer in hidden:
        layer.load_state_dict({part: stored[f"{name}.{part}"] for part in ("weight", "bias")})
    with torch.no_grad():
        for part, ours in output.named_parameters():
            theirs: Tensor = stored[f"{output_name}.{part}"]
            ours[list(shared)] = theirs[list(shared.values())].to(ours)
    message = "%d of the %d labels start from the head of %s."
    log.info(message, len(shared), len(labels), encoder.source.name)
