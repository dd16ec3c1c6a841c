"""An encoder under a head of ours -> weights that a stock Hugging Face class loads."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from numpy.typing import ArrayLike
from torch import Tensor, nn

from components.encoders.transformer.sources import quietly
from components.encoders.transformer.tokenizer import Encoding
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

_AS_OUR_HEADS: dict[str, dict[str, Any]] = {
    **{family: {"pooler_hidden_act": "tanh"} for family in ("deberta", "deberta-v2")},
    "modernbert": {"classifier_pooling": "cls", "classifier_bias": True},
}
"""The settings with which a family's stock head computes what ours does."""


class ExportedHead(NamedTuple):
    """A head of ours, described for export.

    Attributes:
        auto_class: The name of the class in transformers that is to load it.
        layers: They fill the linear layers and the layer norms of that class's head, in order.
        logits: What the head computes, to check the result against.
        problem_type: As transformers names it, such as `regression`.
    """

    auto_class: str
    layers: Sequence[Any]
    labels: Sequence[str]
    logits: Callable[[Vectors], Tensor]
    problem_type: str | None = None

    def rescaled(self, scale: float, biases: ArrayLike, problem_type: str | None) -> "ExportedHead":
        """The head that computes `scale * logits + biases`."""
        *hidden, output = self.layers
        output, shift = copy.deepcopy(output), torch.as_tensor(biases).to(output.bias)
        output.load_state_dict(
            {"weight": scale * output.weight, "bias": scale * output.bias + shift}
        )
        return self._replace(
            layers=[*hidden, output],
            logits=lambda vectors: scale * self.logits(vectors) + shift,
            problem_type=problem_type,
        )


def export_as(
    network: Any, head: ExportedHead, probe: Encoding, expected: Tensor, folder: Path
) -> None:
    """Write the stock model, unless its logits for `probe` differ from those `expected`."""
    config = copy.deepcopy(network.config)
    config.id2label = dict(enumerate(head.labels))
    config.label2id = {label: number for number, label in enumerate(head.labels)}
    config.problem_type = head.problem_type
    config.update(_AS_OUR_HEADS.get(config.model_type, {}))
    layers = head.layers
    if config.model_type == "modernbert":
        config.classifier_activation = "gelu" if layers[1:] else "linear"
        layers = (
            layers if layers[1:] else [*_neutral_layers(network.base_model.final_norm), *layers]
        )
    with quietly():
        auto_class = getattr(transformers, head.auto_class)
        stock = auto_class.from_config(config, attn_implementation="eager")
    body = stock.base_model
    missing = body.load_state_dict(network.base_model.state_dict(), strict=False).missing_keys
    filled = {id(weight) for name, weight in body.named_parameters() if name not in missing}
    every = (m for m in stock.modules() if isinstance(m, nn.Linear | nn.LayerNorm))
    empty = [m for m in every if m.weight is not None and id(m.weight) not in filled]
    refusal = UserError(f"{type(stock).__name__} has other layers than this model's head.")
    if [layer.weight.shape for layer in empty] != [layer.weight.shape for layer in layers]:
        raise refusal
    for theirs, ours in zip(empty, layers, strict=True):
        theirs.load_state_dict(ours.state_dict(), strict=False)  # a stock bias may stay at zero
    with torch.no_grad():
        found = stock.eval()(torch.from_numpy(probe.ids).long()[None]).logits
    if not torch.allclose(found.flatten(), expected.cpu().flatten(), rtol=1e-4, atol=1e-3):
        raise refusal
    with quietly():
        stock.save_pretrained(folder)


def _neutral_layers(final_norm: nn.LayerNorm) -> tuple[nn.Linear, nn.LayerNorm]:
    """ModernBERT's stock tagger has a linear layer and a norm that ours lacks.

    These change nothing: the first undoes the weights of the encoder's last norm, which follows.
    """
    gains = final_norm.weight.detach()
    shifts = torch.zeros_like(gains) if final_norm.bias is None else final_norm.bias.detach()
    undoing = nn.Linear(len(gains), len(gains))
    undoing.load_state_dict({"weight": torch.diag(1 / gains), "bias": -shifts / gains})
    return undoing, final_norm
