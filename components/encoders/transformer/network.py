"""What is done to a network of the transformers library: loading it, and cutting it down."""

import copy
import re
from collections.abc import Sequence
from enum import Enum
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from components.encoders.transformer.families import REFUSED
from components.encoders.transformer.sources import Source, loading
from pipeline.errors import UserError

_IS_DROPOUT_RATE = re.compile(r".*(dropout(_prob|_rate)?|pdrop)").fullmatch


class StockHead(Enum):
    """Which of a checkpoint's heads is loaded and saved with its encoder, by the class for that."""

    NONE = "AutoModel"
    SPANS = "AutoModelForQuestionAnswering"
    LABELS = "AutoModelForSequenceClassification"
    TAGS = "AutoModelForTokenClassification"
    MASKED_LM = "AutoModelForMaskedLM"
    CAUSAL_LM = "AutoModelForCausalLM"

    def is_that_of(self, config: Any) -> bool:
        """Whether a checkpoint was saved with this head. Its weights' names don't tell."""
        ending = self.value.removeprefix("AutoModel")
        return any(name.endswith(ending) for name in config.architectures or ())


def load_network(
    source: Source, head: StockHead, dropout: float | None, allows_any_family: bool
) -> tuple[Any, set[str]]:
    """The network in fp32, and the names of its head's weights that the checkpoint lacks."""
    with loading(source):
        config = transformers.AutoConfig.from_pretrained(source.folder)
        if config.model_type in REFUSED and not allows_any_family:
            raise family_refusal(source, config, REFUSED[config.model_type])
        if head in (StockHead.LABELS, StockHead.TAGS) and not head.is_that_of(config):
            task = "classify texts" if head is StockHead.LABELS else "tag words"
            raise UserError(
                f"{source.name} was not trained to {task}: it is a "
                f"{', '.join(config.architectures or ['bare encoder'])}. Name a model that was, or "
                "fine-tune this one on your own labels."
            )
        if head is StockHead.SPANS:  # the checkpoint may be a classifier's
            config.update({"num_labels": 2, "problem_type": None})
        if dropout is not None:
            settings = config.to_dict().items()
            rates = (k for k, v in settings if _IS_DROPOUT_RATE(k) and type(v) in (int, float))
            config.update(dict.fromkeys(rates, dropout))
        network, report = getattr(transformers, head.value).from_pretrained(
            source.folder,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            use_kernels=False,  # by default transformers may fetch and run code from the Hub
        )
    body = network.base_model
    if getattr(body, "pooler", None) is not None and head is not StockHead.LABELS:
        body.pooler = None
    of_body = {id(weight) for weight in body.parameters()}
    missing = {n: w for n, w in network.named_parameters() if n in report["missing_keys"]}
    if holes := [name for name, weight in missing.items() if id(weight) in of_body]:
        raise UserError(
            f"{source.name} lacks {len(holes)} of its encoder's weights, such as "
            f"{holes[0]}. They would be random. Name a complete checkpoint."
        )
    return network, set(missing)


def family_refusal(source: Source, config: Any, cause: str) -> UserError:
    """The error for a model whose family can't be run as its stock class runs it."""
    return UserError(
        f"{source.name} is of the family {config.model_type}, which can't be used: "
        f"{cause.rstrip('.')}. Name an encoder of another family, such as BERT or XLM-R."
    )


def first_position(network: Any) -> int:
    """The RoBERTa family counts positions from after its padding index."""
    embeddings = getattr(network.base_model, "embeddings", None)
    reserved = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if reserved is None else int(reserved) + 1


def token_limit(network: Any) -> int:
    """The most tokens that it reads at once."""
    return int(getattr(network.config, "max_position_embeddings", 512)) - first_position(network)


def blocks_of(network: Any) -> nn.ModuleList:
    """The transformer blocks. Empty for an architecture that shares one among its layers."""
    count = network.config.num_hidden_layers
    lists = (m for m in network.base_model.modules() if isinstance(m, nn.ModuleList))
    return next((found for found in lists if len(found) == count), nn.ModuleList())


def keep_blocks(network: Any, places: Sequence[int]) -> None:
    """Drop all blocks but those at `places`, which count from 0."""
    blocks, config = blocks_of(network), network.config
    kept = [blocks[place] for place in places]
    if getattr(config, "layer_types", None):
        config.layer_types = [config.layer_types[place] for place in places]
    del blocks[:]
    blocks.extend(kept)
    config.num_hidden_layers = len(places)
    for number, block in enumerate(blocks):  # as they will be numbered when they are reloaded
        for module in block.modules():
            if getattr(module, "layer_idx", None) is not None:
                module.layer_idx = number  # type: ignore[assignment]


def head_logits(network: Any, states: Tensor) -> Tensor:
    """The network's head alone, on [sequences, tokens, size] of states that are computed already.

    Each family lays out its heads in its own way, and only the network's `forward` knows how. So it
    is called on a shallow copy, whose body just hands the states on.
    """
    pooler = getattr(network.base_model, "pooler", None)
    head = copy.copy(network)
    head._modules = network._modules | {network.base_model_prefix: _GivenStates(states, pooler)}
    logits: Tensor = head().logits.float()
    return logits


class _GivenStates(nn.Module):
    def __init__(self, states: Tensor, pooler: nn.Module | None) -> None:
        super().__init__()
        self._output = BaseModelOutputWithPoolingAndCrossAttentions(
            last_hidden_state=states, pooler_output=pooler(states) if pooler else None
        )

    def forward(self, *_: object, **__: object) -> object:
        return self._output
