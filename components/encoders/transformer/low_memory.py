"""Fine-tuning in less memory: LoRA (Hu et al., 2022) and gradient checkpointing."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers.pytorch_utils import Conv1D

from components.encoders.transformer.network import blocks_of
from components.encoders.transformer.sources import quietly
from pipeline.contracts import LowRank
from pipeline.errors import UserError

_LORA_ALPHA = 32
"""With a fixed alpha, the best learning rate hardly depends on the rank."""


@contextmanager
def low_rank_adapters(network: Any, rank: int, trains_embeddings: bool) -> Iterator[LowRank]:
    """Freeze the encoder, and adapt each linear layer of its blocks. They are merged at the end."""
    if not importlib.util.find_spec("peft"):
        raise UserError('train.lora_rank needs peft. Install it with: pip install ".[lora]"')
    from peft import LoraConfig, inject_adapter_in_model

    body = network.base_model
    in_blocks = set((blocks_of(network) or body).modules())
    layers = {
        name: layer
        for name, layer in body.named_modules()
        if layer in in_blocks and isinstance(layer, nn.Linear | Conv1D)
    }
    trainable = [weight for weight in body.parameters() if weight.requires_grad]
    config = LoraConfig(
        r=rank,
        lora_alpha=_LORA_ALPHA,
        target_modules=list(layers),
        fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
    )
    with quietly():
        inject_adapter_in_model(config, body)
    adapters = [weight for weight in body.parameters() if weight.requires_grad]
    body.get_input_embeddings().requires_grad_(trains_embeddings)
    yield LowRank(adapters, [weight for weight in trainable if not weight.requires_grad])
    for name, layer in layers.items():
        body.get_submodule(name).merge()
        body.set_submodule(name, layer)
    del body.peft_config
    for weight in trainable:
        weight.requires_grad_()


@contextmanager
def checkpointed_blocks(network: Any) -> Iterator[None]:
    """Keep only each block's input for the backward pass, which computes the rest again."""
    if not (blocks := blocks_of(network)):
        raise UserError(
            f"the family {network.config.model_type} has no separate blocks to compute again. "
            "Remove train.gradient_checkpointing, and lower train.max_tokens."
        )
    used_cache = getattr(network.config, "use_cache", False)
    if used_cache:  # a decoder's block would add to its cache twice
        network.config.use_cache = False
    for block in blocks:
        block.forward = partial(checkpoint, block.forward, use_reentrant=False)
    yield
    for block in blocks:
        del block.forward
    if used_cache:
        network.config.use_cache = True
