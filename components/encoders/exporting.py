"""An encoder and its head's layers -> weights that a stock Hugging Face class loads."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from components.encoders.sources import quietly
from components.encoders.transformer import Transformer
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

_PROBE = "A few words to compare both on."


def export_as(
    auto_class: str,
    encoder: Transformer,
    layers: Sequence[nn.Linear],
    labels: Sequence[str],
    logits: Callable[[Vectors], Tensor],
    folder: Path,
) -> None:
    """`layers` fill the stock class's own, in order. Nothing is written unless `logits` agree."""
    config = copy.deepcopy(encoder.network.config)
    config.id2label, config.label2id = dict(enumerate(labels)), {n: i for i, n in enumerate(labels)}
    config.problem_type = None  # that of a checkpoint's old head, which was another
    with quietly():
        stock = getattr(transformers, auto_class).from_config(config, attn_implementation="eager")
    own = encoder.network.base_model.state_dict()
    missing = stock.base_model.load_state_dict(own, strict=False).missing_keys
    filled = {id(w) for name, w in stock.base_model.named_parameters() if name not in missing}
    empty = [m for m in stock.modules() if isinstance(m, nn.Linear) and id(m.weight) not in filled]
    fits = [m.weight.shape for m in empty] == [m.weight.shape for m in layers]
    for theirs, ours in zip(empty, layers, strict=True) if fits else ():
        theirs.load_state_dict(ours.state_dict())
    [probe] = encoder.encode([_PROBE])
    with torch.no_grad():
        expected = logits(encoder([probe])).cpu().flatten()
        found = stock.eval()(torch.from_numpy(probe.ids).long()[None]).logits.flatten()
    if not (fits and torch.allclose(found, expected, atol=1e-3)):
        raise UserError(f"{type(stock).__name__} has other layers than this model's head.")
    with quietly():
        stock.save_pretrained(folder)
