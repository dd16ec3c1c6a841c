"""How fast each weight learns, at each step."""

from torch import nn

from pipeline.config.sections import TrainSettings
from pipeline.contracts.neural import Network


def learning_rate(settings: TrainSettings, step: int, total_steps: int) -> float:
    """A linear rise, then a linear fall towards zero. `step` counts from 0; no rate is zero."""
    warmup = int(settings.warmup * total_steps if settings.warmup < 1 else settings.warmup)
    if step < warmup:
        return settings.learning_rate * (step + 1) / warmup
    return settings.learning_rate * (total_steps - step) / (total_steps - warmup)


def rate_factors(model: nn.Module, settings: TrainSettings) -> dict[str, float]:
    """By the name of each weight, its rate as a multiple of `learning_rate`."""
    pretrained = {
        id(weight)
        for module in model.modules()
        if isinstance(module, Network)
        for layer in module.pretrained_layers()
        for weight in layer
    }
    new = (settings.head_learning_rate or settings.learning_rate) / settings.learning_rate
    return {n: 1.0 if id(weight) in pretrained else new for n, weight in model.named_parameters()}
