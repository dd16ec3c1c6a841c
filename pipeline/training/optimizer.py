"""AdamW with clipping and loss scaling, as one update from accumulated gradients."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from pipeline.config.sections import TrainSettings
from pipeline.hardware import Hardware
from pipeline.training.embedding_rows import EmbeddingRows


class Optimizer:
    """Biases and normalisation weights are not decayed."""

    def __init__(
        self,
        model: nn.Module,
        settings: TrainSettings,
        hardware: Hardware,
        rate_factors: Mapping[str, float],
    ) -> None:
        self._clip_norm = settings.clip_norm
        self._named = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=hardware.precision == "fp16"
        )
        self._tables: dict[str, EmbeddingRows] = {}
        # Finding the rows in use would make a GPU wait for the host, and saves it nothing.
        if hardware.is_cpu and not self._scaler.is_enabled():
            for name, table in _embedding_tables(model):
                table.sparse = hardware.processes == 1
                self._tables[name] = EmbeddingRows(self._named.pop(name), settings.weight_decay)
        self._factors = rate_factors
        alike = defaultdict(list)
        for name, weight in self._named.items():
            decay = settings.weight_decay if weight.ndim > 1 else 0.0
            alike[self._factors[name], decay].append(weight)
        groups = [
            {"params": weights, "factor": factor, "weight_decay": decay}
            for (factor, decay), weights in (alike or {(1.0, 0.0): []}).items()
        ]
        self._adamw = torch.optim.AdamW(groups, fused=True)

    def backward(self, loss: Tensor) -> None:
        """Add the gradient of `loss`."""
        self._scaler.scale(loss).backward()

    def step(self, rate: float, gradient_scale: Tensor) -> None:
        """Multiply the gradients by `gradient_scale`, clip them, update, and drop them."""
        for group in self._adamw.param_groups:
            group["lr"] = rate * group["factor"]
        gradients = [p.grad for p in self._named.values() if p.grad is not None]
        if gradients:
            self._scaler.unscale_(self._adamw)
        gradients += [g for table in self._tables.values() if (g := table.gradient()) is not None]
        if self._clip_norm:
            norm = nn.utils.get_total_norm(gradients) * gradient_scale
            gradient_scale = gradient_scale * (self._clip_norm / (norm + 1e-6)).clamp(max=1.0)
        torch._foreach_mul_(gradients, gradient_scale)
        self._scaler.step(self._adamw)
        self._scaler.update()
        self._adamw.zero_grad()
        for name, table in self._tables.items():
            table.step(rate * self._factors[name])

    def state(self) -> dict[str, Tensor]:
        """The moments by `parameter/what`, and the loss scale."""
        states = {name: self._adamw.state.get(p, {}) for name, p in self._named.items()}
        states |= {name: table.state() for name, table in self._tables.items()}
        scaler = self._scaler.state_dict()
        states["loss_scaler"] = {key: torch.tensor(value) for key, value in scaler.items()}
        return {f"{name}/{key}": t for name, state in states.items() for key, t in state.items()}

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        """Take over a `state()`, also one from another kind of device."""
        states: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            name, _, what = key.rpartition("/")
            states.setdefault(name, {})[what] = tensor.clone()
        if scaler := states.pop("loss_scaler", None):
            self._scaler.load_state_dict({key: value.item() for key, value in scaler.items()})
        for name, state in states.items():
            if name in self._tables:
                self._tables[name].load_state(state)
                continue
            parameter = self._named[name]
            if (rows := state.pop("rows", None)) is not None:
                for moment in ("exp_avg", "exp_avg_sq"):
                    state[moment] = torch.zeros(parameter.shape).index_copy_(0, rows, state[moment])
            self._adamw.state[parameter] = {k: t.to(parameter.device) for k, t in state.items()}


def _embedding_tables(model: nn.Module) -> Iterator[tuple[str, nn.Embedding]]:
    """The trained tables, but for those tied to another layer, which uses every row."""
    uses = [id(weight) for _, weight in model.named_parameters(remove_duplicate=False)]
    names = {id(weight): name for name, weight in model.named_parameters()}
    for module in model.modules():
        if (
            isinstance(module, nn.Embedding)
            and module.weight.requires_grad
            and uses.count(id(module.weight)) == 1
        ):
            yield names[id(module.weight)], module
