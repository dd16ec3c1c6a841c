"""Attention within each sequence of a packed row. Tensors here are [tokens, heads, head size]."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from components.encoders.layers import dropout as cheap
from pipeline.contracts.packing import Packing


class Edges(NamedTuple):
    """A packing as the flash kernel takes it: where each sequence starts, then the last's end."""

    values: Tensor
    longest: int


def has_flash(device: torch.device, head_size: int) -> bool:
    """Whether `by_flash` runs here and now: on an NVIDIA GPU from Ampere on, in half precision."""
    return (
        device.type == "cuda"
        and torch.is_autocast_enabled("cuda")
        and torch.version.cuda is not None
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and head_size in range(8, 129, 8)
    )


def lacks_fused_dropout(device: torch.device) -> bool:
    """Apple's fused attention has no dropout, and raises rather than fall back."""
    return device.type == "mps"


def packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packing: Packing | Edges,
    scaling: float,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """For `transformers.AttentionInterface`, which passes [1, heads, tokens, head size].

    With a `sliding_window`, a token attends only to those that are less than that far from it.
    """
    query, key, value = (tensor.squeeze(0).transpose(0, 1) for tensor in (query, key, value))
    if isinstance(packing, Edges):
        return by_flash(query, key, value, packing, scaling, dropout).unsqueeze(0), None
    is_plain = query.device.type == "cpu" or (dropout and lacks_fused_dropout(query.device))
    attend = one_by_one if is_plain else all_at_once
    return attend(query, key, value, packing, scaling, dropout, sliding_window).unsqueeze(0), None


def by_flash(
    query: Tensor, key: Tensor, value: Tensor, edges: Edges, scaling: float, dropout: float
) -> Tensor:
    """One kernel and no padding. torch's public wrapper of it, `varlen_attn`, has no dropout."""
    starts, longest = edges
    output: Tensor = torch.ops.aten._flash_attention_forward(
        query, key, value, starts, starts, longest, longest, dropout, False, False, scale=scaling
    )[0]
    return output


def all_at_once(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    packing: Packing,
    scaling: float,
    dropout: float,
    window: int | None = None,
) -> Tensor:
    """For other GPUs, where a loop would be bound by launches: pad for the attention alone."""
    query, key, value = (packing.pad(tensor).transpose(1, 2) for tensor in (query, key, value))
    mask = packing.mask[:, None, None, :]
    if window:  # padding attends to anything, since a row without keys could give NaN
        places = torch.arange(mask.shape[-1], device=mask.device)
        mask = (mask & _is_near(places, places, window)) | ~mask.mT
    # Not cuDNN, which builds a new graph for each shape: nearly every batch has its own.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        padded = scaled_dot_product_attention(query, key, value, mask, dropout, scale=scaling)
    return packing.unpad(padded.transpose(1, 2))


def one_by_one(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    packing: Packing,
    scaling: float,
    dropout: float,
    window: int | None = None,
) -> Tensor:
    """For a CPU, where padding costs more than a loop."""
    # Neighbours of one length share a call, unless each needs a dropout mask of its own.
    shapes = [(len(list(run)), length) for length, run in groupby(packing.lengths)]
    shapes = [(1, length) for length in packing.lengths] if dropout else shapes
    attend, outputs = partial(_attend, scaling=scaling, dropout=dropout), []
    parts = (tensor.split([count * n for count, n in shapes]) for tensor in (query, key, value))
    for (count, length), *tensors in zip(shapes, *parts, strict=True):
        q, k, v = (tensor.unflatten(0, (count, length)).transpose(1, 2) for tensor in tensors)
        if window and length > window:
            output = _locally(attend, q, k, v, window)
        else:
            output = attend(q, k, v, None)
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)


def _attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scaling: float, dropout: float
) -> Tensor:
    """On [sequences, heads, tokens, head size]."""
    if not dropout:  # the fused CPU kernel has none
        return scaled_dot_product_attention(query, key, value, mask, scale=scaling)
    scores = (query * scaling) @ key.mT
    scores = scores if mask is None else scores.masked_fill(~mask, -torch.inf)
    return cheap.dropout(scores.softmax(-1), dropout) @ value


def _locally(
    attend: Callable[..., Tensor], query: Tensor, key: Tensor, value: Tensor, window: int
) -> Tensor:
    """A stretch of queries at a time, so that the work grows only as the length does."""
    places, outputs = torch.arange(query.shape[2], device=query.device), []
    for start in range(0, len(places), 2 * window):
        asking = slice(start, start + 2 * window)
        seen = slice(max(0, start - window), start + 3 * window)
        mask = _is_near(places[asking], places[seen], window)
        outputs.append(attend(query[:, :, asking], key[:, :, seen], value[:, :, seen], mask))
    return torch.cat(outputs, 2)


def _is_near(queries: Tensor, keys: Tensor, window: int) -> Tensor:
    return (queries[:, None] - keys).abs() < window
