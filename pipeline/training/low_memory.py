"""`train.lora_rank` and `train.gradient_checkpointing`, for each network that offers them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import nn

from pipeline.config.sections import TrainSettings
from pipeline.contracts import LowRank, SavesMemory
from pipeline.errors import UserError


@contextmanager
def saving_memory(model: nn.Module, settings: TrainSettings) -> Iterator[LowRank]:
    """Train within this. It gives the weights of all networks that LoRA has added or frozen."""
    networks = [
        module
        for module in model.modules()
        if any(w.requires_grad for w in module.parameters()) and isinstance(module, SavesMemory)
    ]
    for key in ("lora_rank", "gradient_checkpointing"):
        if getattr(settings, key) and not networks:
            raise UserError(f"train.{key} is for transformers, and none is fine-tuned. Remove it.")
    with ExitStack() as stack:
        parts = []
        for network in networks:
            if settings.lora_rank:
                parts.append(stack.enter_context(network.low_rank_training(settings.lora_rank)))
            if settings.gradient_checkpointing:
                stack.enter_context(network.gradient_checkpointing())
        yield LowRank([w for p in parts for w in p.adapters], [w for p in parts for w in p.frozen])
