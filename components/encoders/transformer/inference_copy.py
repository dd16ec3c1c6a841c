"""A network as it predicts on a CPU: transformers' own code, around faster linear layers.

The copy shares its weights with the network, which stays as it is for saving and export.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from torch import Tensor, nn
from transformers.activations import GELUActivation

from components.encoders.transformer.cpu_kernels import Product
from components.encoders.transformer.network import blocks_of

_QUERY_KEY_VALUE = (("query", "key", "value"), ("q_lin", "k_lin", "v_lin"), ("q", "k", "v"))
_LAYER_AND_ACTIVATION = (("dense", "intermediate_act_fn"), ("lin1", "activation"))

_wanted_tokens: ContextVar[Tensor | None] = ContextVar("wanted_tokens", default=None)


def inference_copy(network: Any, in_int8: bool, is_like_bert: bool) -> Any:
    """The copy. Only what lies on the way to a replaced layer is not shared."""
    body = network.base_model
    replacements = {
        layer: faster
        for parent in (blocks_of(network) or body).modules()
        for layer, faster in _faster_layers(parent, in_int8)
    }
    if is_like_bert:
        norm = next(m for m in blocks_of(network)[-1].modules() if isinstance(m, nn.LayerNorm))
        replacements[norm] = nn.Sequential(_WantedTokens(), norm)
    return _with_replacements(network, replacements)


@contextmanager
def wanting_only(tokens: Tensor) -> Iterator[None]:
    """The copy of a BERT-like network drops all other tokens after its last attention."""
    previous = _wanted_tokens.set(tokens)
    try:
        yield
    finally:
        _wanted_tokens.reset(previous)


class _WantedTokens(nn.Module):
    def forward(self, states: Tensor) -> Tensor:
        tokens = _wanted_tokens.get()
        return states if tokens is None else states.index_select(1, tokens)


class _SharedProduct:
    """Computes the outputs of all its layers when the first of them is called."""

    def __init__(self, layers: Sequence[nn.Linear], then_gelu: bool, in_int8: bool) -> None:
        self._product = Product(layers, then_gelu, in_int8)
        self._pending: tuple[Tensor | None, Sequence[Tensor]] = (None, ())

    def output(self, inputs: Tensor, number: int) -> Tensor:
        pending_inputs, outputs = self._pending  # read once: another thread may replace it
        if pending_inputs is not inputs:
            outputs = self._product(inputs)
        self._pending = (inputs, outputs) if number + 1 < len(outputs) else (None, ())
        return outputs[number]


class _FastLinear(nn.Module):
    def __init__(self, layer: nn.Linear, product: _SharedProduct, number: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias  # some families read them
        self._product, self._number = product, number

    def forward(self, inputs: Tensor) -> Tensor:
        return self._product.output(inputs, self._number)


def _faster_layers(parent: nn.Module, in_int8: bool) -> Iterator[tuple[nn.Module, nn.Module]]:
    """Some children of `parent`, each with what takes its place."""
    children = dict(parent.named_children())
    linear = {name: child for name, child in children.items() if type(child) is nn.Linear}
    groups = [
        ([linear.pop(name) for name in names], False)
        for names in _QUERY_KEY_VALUE
        if linear.keys() >= set(names) and len({linear[name].in_features for name in names}) == 1
    ]
    for layer, activation in _LAYER_AND_ACTIVATION:
        if layer in linear and type(children.get(activation)) is GELUActivation:
            groups.append(([linear.pop(layer)], True))
            yield children[activation], nn.Identity()
    for layers, then_gelu in groups + [([layer], False) for layer in linear.values()]:
        product = _SharedProduct(layers, then_gelu, in_int8)
        for number, member in enumerate(layers):
            yield member, _FastLinear(member, product, number)


def _with_replacements(module: Any, replacements: dict[nn.Module, nn.Module]) -> Any:
    if module is None or module in replacements:
        return replacements.get(module)
    children = {name: _with_replacements(m, replacements) for name, m in module._modules.items()}
    if children == module._modules:
        return module
    duplicate = copy.copy(module)
    duplicate._modules = children
    return duplicate
