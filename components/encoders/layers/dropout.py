"""Dropout with cheap masks. On a CPU, torch's own draws cost about a quarter of a training step."""

import math
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

Rate = Annotated[float, Field(ge=0, lt=1)]

_LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """Zero each value with probability `rate`, to 1/65,536, and scale the rest to keep the mean."""
    dropped = round(rate * _LEVELS)
    if values.device.type != "cpu" or not 0 < dropped < _LEVELS:
        return nn.functional.dropout(values, rate)
    # Seeded from torch, so `torch.manual_seed` governs it. One 64-bit draw serves four values.
    bits = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = bits.random_raw(math.ceil(values.numel() / 4)).view(np.uint16)[: values.numel()]
    keep = torch.from_numpy((draws >= dropped).view(np.uint8)).view(values.shape)
    masked: Tensor = _Mask.apply(values, keep, _LEVELS / (_LEVELS - dropped))
    return masked


class _Mask(torch.autograd.Function):
    """Keeps one byte a value for the backward pass. The scale is not rounded to bf16."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, keep: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(keep)
        ctx.scale = scale
        return keep.to(values.dtype).mul_(values).mul_(scale)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        [keep] = ctx.saved_tensors
        return keep.to(gradient.dtype).mul_(gradient).mul_(ctx.scale), None, None


class Dropout(nn.Dropout):
    """`nn.Dropout` on the cheap masks."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training and self.p else input


def use_cheap_dropout(network: nn.Module) -> None:
    """Replace every `nn.Dropout` in `network`."""
    for name, module in list(network.named_modules()):
        if type(module) is nn.Dropout:
            network.set_submodule(name, Dropout(module.p).train(module.training))
