"""An LSTM over packed sequences."""

import torch
from torch import Tensor, nn

from pipeline.contracts.packing import Vectors


class LstmLayer(nn.Module):
    """Each direction reads the sequences with their padding last, where it changes nothing.

    That equals torch's packed LSTM, and on a CPU it can use the fused kernel, which that can't.
    """

    def __init__(self, inputs: int, units: int, bidirectional: bool = True) -> None:
        super().__init__()
        self.directions = nn.ModuleList(
            nn.LSTM(inputs, units, batch_first=True) for _ in range(1 + bidirectional)
        )

    def forward(self, vectors: Vectors) -> Tensor:
        """[tokens, units for each direction], the forward states first."""
        values, packing = vectors
        states = []
        for is_backward, lstm in enumerate(self.directions):
            inputs = packing.reverse(values) if is_backward else values
            outputs = packing.unpad(lstm(packing.pad(inputs))[0])
            states.append(packing.reverse(outputs) if is_backward else outputs)
        return torch.cat(states, 1)
