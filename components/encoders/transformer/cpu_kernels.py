"""Linear layers for prediction on a CPU, by the oneDNN that comes with torch.

This is the one place that calls torch's private operators for oneDNN. Each is tried on a known
product first, and where it is absent or wrong, the plain layers serve.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import torch
from torch import Tensor, nn

Kernel = Callable[[Tensor], Tensor]
"""[rows, inputs] -> [rows, outputs]."""

_ZERO_POINT = 128
_FEW_ROWS = 64


class Product:
    """Linear layers that read the same input, as one matrix product whose weights never change.

    Args:
        then_gelu: Whether the exact GELU follows.
    """

    def __init__(self, layers: Sequence[nn.Linear], then_gelu: bool, in_int8: bool) -> None:
        self._layers, self._then_gelu, self._in_int8 = layers, then_gelu, in_int8
        self._sizes = [layer.out_features for layer in layers]
        self._kernels: dict[torch.dtype, Kernel] = {}

    def __call__(self, inputs: Tensor) -> Sequence[Tensor]:
        """Each layer's outputs."""
        rows = inputs.flatten(0, -2)
        dtype = self._faster_dtype(len(rows))
        if dtype is None:
            return [_activated(layer(inputs), self._then_gelu) for layer in self._layers]
        if dtype not in self._kernels:
            weight = torch.cat([layer.weight for layer in self._layers])
            bias = torch.cat([_bias(layer) for layer in self._layers])
            self._kernels[dtype] = _kernel(dtype, weight, bias, self._then_gelu)
        outputs = self._kernels[dtype](rows).unflatten(0, inputs.shape[:-1])
        return list(outputs.split_with_sizes(self._sizes, -1))

    def _faster_dtype(self, rows: int) -> torch.dtype | None:
        """That of the kernel to use. None where the plain layers are as fast."""
        if self._in_int8:
            return torch.int8
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float
        # Without AVX-512 torch's own product is the faster, but it lays the weights out each time.
        pays = self._layers[0].in_features >= 128 and (_has_avx512() or rows < _FEW_ROWS)
        return dtype if pays and works(dtype) else None


@cache
def works(dtype: torch.dtype) -> bool:
    """Whether this machine has the kernel for `dtype`, and that is right even at its extremes."""
    weight = torch.tensor([[1.0] * 128, [0.5, -0.5] * 64, [-1.0, 0.0] * 64]).repeat(16, 1)
    inputs, bias = weight[:5].clone(), torch.linspace(-1, 1, len(weight))
    with torch.autocast("cpu", enabled=False):
        expected = nn.functional.gelu(nn.functional.linear(inputs, weight, bias))
    try:
        found = _kernel(dtype, weight, bias, then_gelu=True)(inputs)
    except (AttributeError, RuntimeError, TypeError):
        return False
    return torch.allclose(found.float(), expected, rtol=0.02, atol=0.02)


def _kernel(dtype: torch.dtype, weight: Tensor, bias: Tensor, then_gelu: bool) -> Kernel:
    make = _int8_kernel if dtype is torch.int8 else partial(_float_kernel, dtype=dtype)
    return make(weight.detach(), bias.detach(), then_gelu)


def _float_kernel(weight: Tensor, bias: Tensor, then_gelu: bool, dtype: torch.dtype) -> Kernel:
    """The weights are cast and laid out once."""
    laid_out, bias = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), None), bias.to(dtype)
    fuses_gelu = then_gelu and _has_avx512()  # oneDNN's is slow elsewhere
    following, variant = ("gelu", "none") if fuses_gelu else ("none", "")

    def kernel(rows: Tensor) -> Tensor:
        rows = rows.to(dtype).contiguous()
        outputs = torch.ops.mkldnn._linear_pointwise(rows, laid_out, bias, following, [], variant)
        return _activated(outputs, then_gelu and not fuses_gelu)

    return kernel


def _int8_kernel(weight: Tensor, bias: Tensor, then_gelu: bool) -> Kernel:
    """Each output's weights have their own scale, and so has each token's input.

    So nothing is calibrated, no input is ever clipped, and a text's batch has no effect on it.
    """
    # Without VNNI, the products of two neighbouring weights are added in 16 bits, and must fit.
    pairs = nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
    largest = torch.maximum(weight.abs().amax(1), pairs.sum(2).abs().amax(1))
    scales = (largest / 127).clamp(min=1e-12)
    integers = (weight / scales[:, None]).round().to(torch.int8)
    laid_out = torch.ops.onednn.qlinear_prepack(integers, None)
    zero_points = torch.zeros(len(weight), dtype=torch.long)
    rounding = torch.full(weight.shape[1:], _ZERO_POINT + 0.5)  # a cast cuts the fraction off

    def kernel(rows: Tensor) -> Tensor:
        rows = rows.float()
        steps = torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())
        steps = steps.clamp_(min=1e-12).div_(127)
        levels = torch.addcmul(rounding, rows, steps.reciprocal()).to(torch.uint8).contiguous()
        sums = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _ZERO_POINT, laid_out, scales, zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return _activated(torch.addcmul(bias, sums, steps, out=sums), then_gelu)

    return kernel


def _activated(values: Tensor, by_gelu: bool) -> Tensor:
    activated: Tensor = torch.ops.aten.gelu_(values) if by_gelu else values
    return activated


def _bias(layer: nn.Linear) -> Tensor:
    return torch.zeros(layer.out_features) if layer.bias is None else layer.bias


@cache
def _has_avx512() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_f"))
