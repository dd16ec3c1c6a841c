"""A pretrained transformer as a Featurizer."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
import transformers
from pydantic import PositiveInt
from torch import Tensor, nn

from components.encoders.attention import Edges, has_flash, packed_attention
from components.encoders.dropout import Rate, use_cheap_dropout
from components.encoders.replay import Replayer
from components.encoders.sources import loading, locate, quietly, saved_size, stored_weights
from components.encoders.tokenizer import Encoding, Tokenizer, Tokens
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import Featurizer
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError

log = logging.getLogger(__name__)

_MOST_UNKNOWN = 0.03  # M-BERT lacks even the dash, which is 1% of some texts
PACKED_FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
"""The architectures whose packed outputs and gradients are tested equal to their padded ones."""


class Transformer(Featurizer):
    """A pretrained encoder: one vector for each token of a batch of Encodings.

    The BERT, DistilBERT, RoBERTa and XLM-R families run without padding. Others are padded.

    Args:
        name: A Hub name, a Hugging Face folder or an earlier run.
        dropout: Replaces all of the encoder's own dropout rates.
        layers: Keep only this many of its blocks, evenly spaced from the first to the last.
        up_to_layer: Drop the blocks after this one. A frozen encoder's middle tells most of a word.
        packed: False takes transformers' stock padded path, which gives the same result slower.
    """

    auto_class: ClassVar[str] = "AutoModel"
    config_changes: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        name: Pretrained,
        dropout: Rate | None = None,
        packed: bool = True,
        layers: PositiveInt | None = None,
        up_to_layer: PositiveInt | None = None,
    ) -> None:
        super().__init__()
        self._source = locate(name)
        self.tokenizer = Tokenizer(self._source)
        self.network, self.untrained = self._load(dropout)
        if up_to_layer and not self._blocks:
            raise UserError(f"{self._source.name} has no separate blocks. Remove `up_to_layer`.")
        if up_to_layer and up_to_layer < len(self._blocks):
            self._keep_blocks(range(up_to_layer))
        if layers and layers > (count := len(self._blocks)):
            raise UserError(f"{self._source.name} has {count} blocks. Lower `layers`.")
        if layers:
            self._keep_blocks([round(at) for at in np.linspace(0, len(self._blocks) - 1, layers)])
        config = self.network.config
        self.size = config.hidden_size
        self.packed = packed and config.model_type in PACKED_FAMILIES and not _is_causal(config)
        if self.packed:
            transformers.AttentionInterface.register("packed", packed_attention)
            self.network.set_attn_implementation("packed")
            use_cheap_dropout(self.network)
        # The RoBERTa family counts positions from after its padding index.
        positions = getattr(getattr(self._body, "embeddings", None), "position_embeddings", None)
        reserved = getattr(positions, "padding_idx", None)
        self._first_position = 0 if reserved is None else reserved + 1
        self.max_length = getattr(config, "max_position_embeddings", 512) - self._first_position
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._replayer: Replayer | None = None

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        """The encoder's weights."""
        return saved_size(settings["name"])

    def survey(self, sequences: Iterable[Encoding | Tokens | str]) -> None:
        """Tell if it can't read the training text."""
        unknown_id, unknown, total = self.tokenizer.unknown_id, 0, 0
        for one in sequences:
            ids = (self.encode([one])[0] if isinstance(one, str) else one).ids
            unknown += int(np.count_nonzero(ids == unknown_id))
            total += len(ids)
        if unknown > _MOST_UNKNOWN * total:
            log.warning(
                "%.0f%% of the training tokens are unknown to %s, which lacks some of their "
                "letters. Name another encoder, or add them: lm_masked does, and so does "
                "`new_letters: true` on transformer_words.",
                100 * unknown / total,
                self._source.name,
            )

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Single texts as inputs for `forward`. A text is never cut: one too long fails there."""
        return self.tokenizer.encode(texts)

    def forward(self, batch: Sequence[Encoding]) -> Vectors:
        """The last layer's vectors."""
        packing = Packing([len(encoding.ids) for encoding in batch], self.network.device)
        if max(packing.lengths) > self.max_length:
            raise UserError(
                f"{self._source.name} reads at most {self.max_length} tokens at once, and got "
                f"{max(packing.lengths)}. Lower max_length."
            )
        ids, type_ids = (np.concatenate(part, dtype=np.int64) for part in zip(*batch, strict=True))
        inputs = {"input_ids": packing.tensor(ids)}
        if self._has_token_types:
            inputs["token_type_ids"] = packing.tensor(type_ids)
        run = self._run_packed if self.packed else self._run_padded
        return Vectors(run(inputs, packing), packing)

    def train(self, mode: bool = True) -> Self:
        """Prediction gets the memory that training's graphs held."""
        if not mode:
            self._replayer = None
        return super().train(mode)

    def pretrained_layers(self) -> list[list[nn.Parameter]]:
        """The embeddings, then each block. What follows the blocks goes with the last one."""
        blocks = self._blocks
        number_of = {id(w): n for n, block in enumerate(blocks, 1) for w in block.parameters()}
        layers: list[list[nn.Parameter]] = [[] for _ in range(len(blocks) + 1)]
        number = 0
        for weight in self._body.parameters():
            number = number_of.get(id(weight), number)
            layers[number].append(weight)
        return layers

    def span_layer(self) -> dict[str, Tensor]:
        """The `weight` and `bias` of the checkpoint's layer for QA; empty if it has none."""
        return {
            name.removeprefix("qa_outputs."): tensor
            for name, tensor in stored_weights(self._source)
            if name.startswith("qa_outputs.")
        }

    def save(self, folder: Path) -> None:
        """Write an ordinary Hugging Face folder."""
        with quietly():
            self.network.save_pretrained(folder)
        self.tokenizer.save(folder)

    def load(self, folder: Path) -> None:
        """Nothing is left to load: the constructor was given `folder`."""

    def provenance(self) -> dict[str, Any]:
        """The model's name and revision."""
        return self._source.provenance()

    @property
    def _body(self) -> nn.Module:
        body: nn.Module = self.network.base_model
        return body

    @property
    def _blocks(self) -> nn.ModuleList:
        """Empty for an architecture that shares one block among its layers."""
        count = self.network.config.num_hidden_layers
        lists = (m for m in self._body.modules() if isinstance(m, nn.ModuleList))
        return next((found for found in lists if len(found) == count), nn.ModuleList())

    def _keep_blocks(self, places: Sequence[int]) -> None:
        blocks = self._blocks
        kept, config = [blocks[place] for place in places], self.network.config
        if getattr(config, "layer_types", None):
            config.layer_types = [config.layer_types[place] for place in places]
        del blocks[:]
        blocks.extend(kept)
        config.num_hidden_layers = len(places)

    def _run_packed(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        inputs["position_ids"] = packing.positions + self._first_position
        layout: Packing | Edges = packing
        if has_flash(packing.device, self.size // self.network.config.num_attention_heads):
            # Capturing beside the exchanges of several processes is untested.
            if self.training and torch.is_grad_enabled() and not torch.distributed.is_initialized():
                self._replayer = self._replayer or Replayer(self._body, self.size, self.max_length)
                if self._replayer.is_ready:
                    return self._replayer(inputs, packing)
            edges = np.cumsum([0, *packing.lengths], dtype=np.int32)
            layout = Edges(packing.tensor(edges), max(packing.lengths))
        row = {name: values[None] for name, values in inputs.items()}
        vectors: Tensor = self._body(**row, packing=layout).last_hidden_state
        return vectors.squeeze(0)

    def _run_padded(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        fill = {"input_ids": self.network.config.pad_token_id or 0}
        padded = {name: packing.pad(values, fill.get(name, 0)) for name, values in inputs.items()}
        return packing.unpad(self._body(**padded, attention_mask=packing.mask.long())[0])

    def _load(self, dropout: float | None) -> tuple[Any, set[str]]:
        """The network, and the names of its task head's weights that the checkpoint lacks."""
        folder = self._source.folder
        with loading(self._source):
            config = transformers.AutoConfig.from_pretrained(folder)
            config.update(self.config_changes)
            for key, value in config.to_dict().items() if dropout is not None else ():
                if "drop" in key and isinstance(value, float):
                    setattr(config, key, dropout)
            network, report = getattr(transformers, self.auto_class).from_pretrained(
                folder,
                config=config,
                dtype=torch.float32,
                output_loading_info=True,
                use_kernels=False,  # by default transformers may fetch and run code from the Hub
            )
        body = network.base_model
        if getattr(body, "pooler", None) is not None:
            body.pooler = None
        own = {id(weight) for weight in body.parameters()}
        missing = {n: w for n, w in network.named_parameters() if n in report["missing_keys"]}
        if holes := [name for name, weight in missing.items() if id(weight) in own]:
            raise UserError(
                f"{self._source.name} lacks {len(holes)} of its encoder's weights, such as "
                f"{holes[0]}. They would be random. Name a complete checkpoint."
            )
        return network, set(missing)


def _is_causal(config: Any) -> bool:
    return bool(getattr(config, "is_decoder", False))
