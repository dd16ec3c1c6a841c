"""How a batch of tokens goes through a network: packed, padded or one length at a time."""

import logging
from itertools import groupby
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from components.encoders.layers.dropout import use_cheap_dropout
from components.encoders.transformer import cpu_kernels
from components.encoders.transformer.attention import (
    Edges,
    has_flash,
    lacks_fused_dropout,
    packed_attention,
)
from components.encoders.transformer.cuda_graphs import GraphedEncoder
from components.encoders.transformer.families import Family
from components.encoders.transformer.inference_copy import inference_copy, wanting_only
from components.encoders.transformer.network import first_position, token_limit
from pipeline.contracts.packing import Packing

log = logging.getLogger(__name__)

Inputs = dict[str, Tensor]
"""`input_ids` and perhaps `token_type_ids`, each with a batch's sequences end to end."""


class Runner:
    """Gives [tokens, size] for a batch, in the fastest way that equals the stock one.

    Attributes:
        uses_cuda_graphs: Whether training on a suitable GPU may replay recorded passes.
    """

    def __init__(self, network: Any, family: Family, packed: bool) -> None:
        self._network, self._family = network, family
        self.packed = packed and family.batching == "packed"
        self.uses_cuda_graphs = True
        self._graphed: GraphedEncoder | None = None
        self._has_final_weights = self._in_int8 = False
        self._copy: Any = None
        self._first_position = first_position(network)
        if self.packed:
            transformers.AttentionInterface.register("packed", packed_attention)
            network.set_attn_implementation("packed")
            use_cheap_dropout(network)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copy": None}  # oneDNN's weights can't be copied

    def __call__(self, inputs: Inputs, packing: Packing) -> Tensor:
        if self.packed:
            return self._run_packed(inputs, packing)
        run = self._run_alone if self._family.batching == "alone" else self._run_padded
        return run(inputs, packing)

    def first_tokens(self, inputs: Inputs, packing: Packing) -> Tensor:
        """[sequences, size], which can take less work than all tokens do."""
        if not (self.packed and self._family.is_like_bert and self._uses_copy()):
            return packing.first(self(inputs, packing))
        with wanting_only(packing.tensor(packing.starts)):
            return self._run_packed(inputs, packing)

    def stock_output(self, inputs: Inputs, packing: Packing) -> Any:
        """That of the whole network with its head, for a family that is not packed."""
        return self._in_use()(**self._padded(inputs, packing))

    def prepare_inference(self, in_int8: bool) -> None:
        """The weights are final, unless training begins."""
        has_layers = any(type(m) is nn.Linear for m in self._network.base_model.modules())
        self._in_int8 = in_int8 and has_layers and cpu_kernels.works(torch.int8)
        if in_int8 and not self._in_int8:
            cause = "this machine has no kernel for it" if has_layers else "of its family's layers"
            log.warning("The transformer does not run in int8, because %s.", cause)
        self._has_final_weights, self._copy = True, None

    def set_training(self, is_training: bool) -> None:
        """Each mode lets go of the memory that the other held."""
        if is_training:
            self._has_final_weights, self._copy = False, None
        else:
            self._graphed = None

    def _uses_copy(self) -> bool:
        is_predicting = self._has_final_weights and not torch.is_grad_enabled()
        return is_predicting and self._network.device.type == "cpu"

    def _in_use(self) -> Any:
        if not self._uses_copy():
            return self._network
        if self._copy is None:
            self._copy = inference_copy(self._network, self._in_int8, self._family.is_like_bert)
        return self._copy

    def _run_packed(self, inputs: Inputs, packing: Packing) -> Tensor:
        body, config = self._in_use().base_model, self._network.config
        inputs = inputs | {"position_ids": packing.positions + self._first_position}
        layout: Packing | Edges = packing
        head_size = config.hidden_size // config.num_attention_heads
        if self._family.is_like_bert and has_flash(packing.device, head_size):
            # Capturing beside the exchanges of several processes is untested.
            is_alone = not torch.distributed.is_initialized()
            if self.uses_cuda_graphs and body.training and torch.is_grad_enabled() and is_alone:
                longest = token_limit(self._network)
                self._graphed = self._graphed or GraphedEncoder(body, config.hidden_size, longest)
                if self._graphed.is_ready:
                    return self._graphed(inputs, packing)
            edges = np.cumsum([0, *packing.lengths], dtype=np.int32)
            layout = Edges(packing.tensor(edges), max(packing.lengths))
        row = {name: values[None] for name, values in inputs.items()}
        vectors: Tensor = body(**row, packing=layout).last_hidden_state
        return vectors.squeeze(0)

    def _run_padded(self, inputs: Inputs, packing: Packing) -> Tensor:
        if self._network.training and lacks_fused_dropout(packing.device):
            self._network.set_attn_implementation("eager")
        return packing.unpad(self._in_use().base_model(**self._padded(inputs, packing))[0])

    def _padded(self, inputs: Inputs, packing: Packing) -> Inputs:
        fill = {"input_ids": getattr(self._network.config, "pad_token_id", None) or 0}
        padded = {name: packing.pad(values, fill.get(name, 0)) for name, values in inputs.items()}
        return padded | {"attention_mask": packing.mask.long()}

    def _run_alone(self, inputs: Inputs, packing: Packing) -> Tensor:
        """Neighbours of one length, as a long text's windows are, still share a pass."""
        parts, start = [], 0
        for _, run in groupby(packing.lengths):
            lengths = list(run)
            rows = {name: values[start : start + sum(lengths)] for name, values in inputs.items()}
            parts.append(self._run_padded(rows, Packing(lengths, packing.device)))
            start += sum(lengths)
        return torch.cat(parts)
