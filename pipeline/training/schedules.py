"""How fast each weight learns, at each step."""

from collections.abc import Iterator, Sequence

from torch import Tensor, nn

from pipeline.config.sections import TrainSettings
from pipeline.contracts.neural import Network
from pipeline.errors import UserError

ADAPTER_RATE = 10
"""LoRA needs about that many times the learning rate of full fine-tuning."""


def learning_rate(settings: TrainSettings, step: int, total_steps: int) -> float:
    """A linear rise, then a linear fall towards zero. `step` counts from 0; no rate is zero."""
    warmup = int(settings.warmup * total_steps if settings.warmup < 1 else settings.warmup)
    if step < warmup:
        return settings.learning_rate * (step + 1) / warmup
    return settings.learning_rate * (total_steps - step) / (total_steps - warmup)


def rate_factors(
    model: nn.Module, settings: TrainSettings, adapters: Sequence[Tensor] = ()
) -> dict[str, float]:
    """By the name of each weight, its rate as a multiple of `learning_rate`."""
    decay = settings.layer_decay or 1.0
    factors = {id(weight): decay**above for weight, _, above in _pretrained(model)}
    factors |= {id(weight): ADAPTER_RATE * factors.get(id(weight), 1) for weight in adapters}
    head = (settings.head_learning_rate or settings.learning_rate) / settings.learning_rate
    return {name: factors.get(id(weight), head) for name, weight in model.named_parameters()}


class FreezeSchedule:
    """Holds pretrained layers still: the lowest for good, and the others until their turn."""

    def __init__(self, model: nn.Module, settings: TrainSettings) -> None:
        pretrained, self._every = list(_pretrained(model)), settings.unfreeze_every
        for key in ("layer_decay", "frozen_layers", "unfreeze_every"):
            if getattr(settings, key) and not any(w.requires_grad for w, _, _ in pretrained):
                raise UserError(f"train.{key} is for pretrained layers, and none is fine-tuned.")
        for weight, below, _ in pretrained:
            weight.requires_grad_(weight.requires_grad and below >= (settings.frozen_layers or 0))
        self._trained = [(weight, above) for weight, _, above in pretrained if weight.requires_grad]
        trained = sum(weight.requires_grad for weight in model.parameters())
        if settings.frozen_layers and not trained:
            raise UserError("train.frozen_layers leaves nothing to train. Lower it.")
        self._has_heads = trained > len(self._trained)

    def prepare(self, step: int) -> None:
        """Any heads begin alone, and each `unfreeze_every` steps the next layer down joins them."""
        for weight, above in self._trained if self._every else ():
            weight.requires_grad_(step >= (above + self._has_heads) * (self._every or 0))


def _pretrained(model: nn.Module) -> Iterator[tuple[nn.Parameter, int, int]]:
    """Each pretrained weight, with how many layers lie below and above its own."""
    seen = set()
    for module in model.modules():  # an outer component speaks for those in it
        layers = module.pretrained_layers() if isinstance(module, Network) else []
        for below, layer in enumerate(layers):
            for weight in layer:
                if id(weight) not in seen:
                    seen.add(id(weight))
                    yield weight, below, len(layers) - 1 - below
