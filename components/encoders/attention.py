"""Attention within each sequence of a packed row. Tensors here are [tokens, heads, head size]."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from components.encoders import dropout as cheap
from pipeline.contracts.packing import Packing


def packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packing: Packing,
    scaling: float,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    """For `transformers.AttentionInterface`, which passes [1, heads, tokens, head size]."""
    attend = one_by_one if query.device.type == "cpu" else all_at_once
    query, key, value = (tensor.squeeze(0).transpose(0, 1) for tensor in (query, key, value))
    return attend(query, key, value, packing, scaling, dropout).unsqueeze(0), None


def all_at_once(
    query: Tensor, key: Tensor, value: Tensor, packing: Packing, scaling: float, dropout: float
) -> Tensor:
    """For a GPU, where a loop would be bound by launches: pad for the attention alone."""
    query, key, value = (packing.pad(tensor).transpose(1, 2) for tensor in (query, key, value))
    mask = packing.mask[:, None, None, :]
    # Not cuDNN, which builds a new graph for each shape: nearly every batch has its own.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        padded = scaled_dot_product_attention(query, key, value, mask, dropout, scale=scaling)
    return packing.unpad(padded.transpose(1, 2))


def one_by_one(
    query: Tensor, key: Tensor, value: Tensor, packing: Packing, scaling: float, dropout: float
) -> Tensor:
    """For a CPU, where padding costs more than a loop."""
    outputs = []
    sequences = (tensor.split(packing.lengths) for tensor in (query, key, value))
    for tensors in zip(*sequences, strict=True):
        q, k, v = (tensor.transpose(0, 1) for tensor in tensors)
        if dropout:  # the fused CPU kernel has none
            weights = torch.softmax((q * scaling) @ k.mT, dim=-1)
            output = cheap.dropout(weights, dropout) @ v
        else:
            output = scaled_dot_product_attention(q[None], k[None], v[None], scale=scaling)[0]
        outputs.append(output.transpose(0, 1))
    return torch.cat(outputs)
