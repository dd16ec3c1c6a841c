"""AdamW for an embedding table, with moments only for the rows that training has touched.

The result is dense AdamW's. A row that never had a gradient has zero moments, so its whole update
is the weight decay. M-BERT's table is half of its weights, and two languages touch a quarter of it.
"""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_MOMENTS = ("exp_avg", "exp_avg_sq")


class EmbeddingRows:
    """Each row gets the next free slot of the buffers when it is first touched."""

    def __init__(self, weight: nn.Parameter, weight_decay: float) -> None:
        self._weight = weight
        self._weight_decay = weight_decay
        self._rows = torch.empty(0, dtype=torch.long)
        self._slot_of_row = torch.full((len(weight),), -1)
        # Untouched pages of an empty tensor take no memory.
        self._moments = {name: torch.empty_like(weight) for name in _MOMENTS}
        self._steps = torch.zeros(())
        self._gradient: Tensor | None = None

    def gradient(self) -> Tensor | None:
        """The accumulated gradient of the touched rows. `step` sees any change made to it."""
        gradient, self._weight.grad = self._weight.grad, None
        if gradient is not None:
            gradient = gradient.coalesce() if gradient.is_sparse else gradient.to_sparse(1)
            rows, values = gradient.indices()[0], gradient.values()
            self._add_rows(rows[self._slot_of_row[rows] < 0])
            self._gradient = values.new_zeros(len(self._rows), values.shape[1])
            self._gradient.index_copy_(0, self._slot_of_row[rows], values)
        return self._gradient

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the table by the last `gradient()`."""
        if self._gradient is None:
            return
        self._weight.mul_(1 - rate * self._weight_decay)
        touched = self._weight.index_select(0, self._rows)
        first, second = (self._moments[name][: len(self._rows)] for name in _MOMENTS)
        adamw(
            *([touched], [self._gradient], [first], [second], [], [self._steps]),
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
            lr=rate,
            weight_decay=0.0,
            fused=True,
        )
        self._weight.index_copy_(0, self._rows, touched)
        self._gradient = None

    def state(self) -> dict[str, Tensor]:
        """AdamW's state for the touched rows, and which rows those are."""
        moments = {name: moment[: len(self._rows)] for name, moment in self._moments.items()}
        return moments | {"rows": self._rows, "step": self._steps}

    def load_state(self, state: dict[str, Tensor]) -> None:
        """Take over a `state()`, or dense AdamW's."""
        self._add_rows(state.get("rows", torch.arange(len(self._weight))))
        for name, moment in self._moments.items():
            moment[: len(self._rows)] = state[name]
        self._steps = state["step"]

    def _add_rows(self, rows: Tensor) -> None:
        first, end = len(self._rows), len(self._rows) + len(rows)
        self._slot_of_row[rows] = torch.arange(first, end)
        self._rows = torch.cat([self._rows, rows])
        for moment in self._moments.values():
            moment[first:end] = 0
