"""A pretrained transformer as a Featurizer."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
import transformers
from pydantic import PositiveInt
from torch import Tensor, nn

from components.encoders.attention import Edges, has_flash, lacks_fused_dropout, packed_attention
from components.encoders.dropout import Rate, use_cheap_dropout
from components.encoders.families import REFUSED, Family, proven_family
from components.encoders.letters import UnknownTokens, add_letters
from components.encoders.replay import Replayer
from components.encoders.sources import loading, locate, quietly, saved_size, stored_weights
from components.encoders.tokenizer import Encoding, Tokenizer
from pipeline.contracts import Pretrained, SavedModel
from pipeline.contracts.monitoring import pause_point
from pipeline.contracts.neural import Featurizer
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError

_PROBE = ("Which words are these?", "A few words to try the model on.")
_DROPOUT_RATE = re.compile(r".*(dropout(_prob|_rate)?|pdrop)").fullmatch


class Transformer(Featurizer):
    """A pretrained encoder: one vector for each token of a batch of Encodings.

    The BERT, DistilBERT, RoBERTa and XLM-R families run without padding.

    Args:
        name: A Hub name, a Hugging Face folder or an earlier run.
        dropout: Replaces all of the encoder's own dropout rates.
        layers: Keep only this many of its blocks, evenly spaced from the first to the last.
        up_to_layer: Drop the blocks after this one. A frozen encoder's middle tells most of a word.
        packed: False takes transformers' stock padded path, which gives the same result slower.
        new_letters: Add a token for each character that it lacks and the training text often has.
            By default it does, unless it is frozen.
    """

    auto_class: ClassVar[str] = "AutoModel"
    config_changes: ClassVar[dict[str, Any]] = {}
    format_1_defaults: ClassVar = {"new_letters": False}

    def __init__(
        self,
        name: Pretrained,
        dropout: Rate | None = None,
        packed: bool = True,
        layers: PositiveInt | None = None,
        up_to_layer: PositiveInt | None = None,
        new_letters: bool | None = None,
    ) -> None:
        super().__init__()
        self._source, self.new_letters = locate(name), new_letters
        # A run goes on as it was trained, even on a family that a later release refuses.
        self._is_saved = isinstance(name, SavedModel)
        self.tokenizer = Tokenizer(self._source)
        self.network, self.untrained = self._load(dropout)
        config = self.network.config
        self.size = config.hidden_size
        # The RoBERTa family counts positions from after its padding index.
        positions = getattr(getattr(self._body, "embeddings", None), "position_embeddings", None)
        reserved = getattr(positions, "padding_idx", None)
        self._first_position = 0 if reserved is None else reserved + 1
        self.max_length = getattr(config, "max_position_embeddings", 512) - self._first_position
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._replayer: Replayer | None = None
        self._unknown = UnknownTokens(self._source.name)
        self.family = proven_family(config) or self._try_unproven_family()
        if not self._is_saved:
            self._drop_blocks(layers, up_to_layer)
        self.packed = packed and self.family.batching == "packed"
        if self.packed:
            transformers.AttentionInterface.register("packed", packed_attention)
            self.network.set_attn_implementation("packed")
            use_cheap_dropout(self.network)

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        """Yes, unless the component that holds it says otherwise."""
        return True

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        """The encoder's weights."""
        return saved_size(settings["name"])

    def survey(self, sequences: Iterable[object]) -> None:
        """Add the letters that it lacks, if `sequences` are texts."""
        is_trained = self.network.get_input_embeddings().weight.requires_grad
        if is_trained if self.new_letters is None else self.new_letters:
            add_letters(self.tokenizer, self.network, (s for s in sequences if isinstance(s, str)))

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
        pause_point()
        ids, type_ids = (np.concatenate(part, dtype=np.int64) for part in zip(*batch, strict=True))
        self._unknown.count(ids, self.tokenizer)
        inputs = {"input_ids": packing.tensor(ids)}
        if self._has_token_types:
            inputs["token_type_ids"] = packing.tensor(type_ids)
        if self.packed:
            return Vectors(self._run_packed(inputs, packing), packing)
        run = self._run_alone if self.family.batching == "alone" else self._run_padded
        return Vectors(run(inputs, packing), packing)

    def require_stock_logits(
        self, ours: Callable[[Vectors], Tensor], stock: Callable[[Any], Tensor]
    ) -> None:
        """Raise unless a head over this encoder gives what the checkpoint's own class does.

        `stock` picks the logits out of that class's output. The packed families are proven.
        """
        if self._is_saved or self.family.batching == "packed":
            return
        probe = self._probe()
        with self._refusing_failures(), torch.no_grad():
            expected = stock(self.network(**self._as_row(probe))).flatten()
            if not torch.allclose(ours(self([probe])).flatten(), expected, atol=1e-3):
                raise ValueError(f"{type(self.network).__name__} computes its logits otherwise")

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

    def _drop_blocks(self, layers: int | None, up_to_layer: int | None) -> None:
        if (layers or up_to_layer) and not self.family.can_drop_blocks:
            raise UserError(
                f"{self._source.name} is of the family {self.network.config.model_type}, whose "
                "blocks can't be dropped safely. Remove `layers` and `up_to_layer`."
            )
        if up_to_layer and up_to_layer < len(self._blocks):
            self._keep_blocks(range(up_to_layer))
        if layers and layers > (count := len(self._blocks)):
            raise UserError(f"{self._source.name} has {count} blocks. Lower `layers`.")
        if layers:
            self._keep_blocks([round(at) for at in np.linspace(0, len(self._blocks) - 1, layers)])

    def _keep_blocks(self, places: Sequence[int]) -> None:
        blocks = self._blocks
        kept, config = [blocks[place] for place in places], self.network.config
        if getattr(config, "layer_types", None):
            config.layer_types = [config.layer_types[place] for place in places]
        del blocks[:]
        blocks.extend(kept)
        config.num_hidden_layers = len(places)
        for number, block in enumerate(blocks):  # as they will be numbered when they are reloaded
            for module in block.modules():
                if getattr(module, "layer_idx", None) is not None:
                    module.layer_idx = number  # type: ignore[assignment]

    def _try_unproven_family(self) -> Family:
        """Run it once, and see whether its first token knows of its last."""
        probe = self._probe()
        changed = probe._replace(ids=np.append(probe.ids[:-1], probe.ids[len(probe.ids) // 2]))
        with self._refusing_failures(), torch.no_grad():
            first, second = (self._body(**self._as_row(one))[0][0] for one in (probe, changed))
            if first.shape != (len(probe.ids), self.size):
                raise ValueError("it gives no vector for each token")
        return Family("alone", sums_up_last=torch.equal(first[0], second[0]))

    def _probe(self) -> Encoding:
        question, text = self.tokenizer.tokenize(_PROBE).values()
        return self.tokenizer.pair_layout.join(question.ids, text.ids)

    def _as_row(self, encoding: Encoding) -> dict[str, Tensor]:
        ids, type_ids = (torch.from_numpy(part).long()[None] for part in encoding)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        return inputs | {"token_type_ids": type_ids} if self._has_token_types else inputs

    @contextmanager
    def _refusing_failures(self) -> Iterator[None]:
        try:
            with quietly():
                yield
        except Exception as error:
            raise self._refusal(self.network.config, str(error).partition("\n")[0]) from error

    def _refusal(self, config: Any, cause: str) -> UserError:
        return UserError(
            f"{self._source.name} is of the family {config.model_type}, which can't be used: "
            f"{cause.rstrip('.')}. Name an encoder of another family, such as BERT or XLM-R."
        )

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
        fill = {"input_ids": getattr(self.network.config, "pad_token_id", None) or 0}
        padded = {name: packing.pad(values, fill.get(name, 0)) for name, values in inputs.items()}
        if self.training and lacks_fused_dropout(packing.device):
            self.network.set_attn_implementation("eager")
        return packing.unpad(self._body(**padded, attention_mask=packing.mask.long())[0])

    def _run_alone(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        """Neighbours of one length, as a long text's windows are, still share a pass."""
        parts, start = [], 0
        for _, run in groupby(packing.lengths):
            lengths = list(run)
            rows = {name: values[start : start + sum(lengths)] for name, values in inputs.items()}
            parts.append(self._run_padded(rows, Packing(lengths, packing.device)))
            start += sum(lengths)
        return torch.cat(parts)

    def _load(self, dropout: float | None) -> tuple[Any, set[str]]:
        """The network, and the names of its task head's weights that the checkpoint lacks."""
        folder = self._source.folder
        with loading(self._source):
            config = transformers.AutoConfig.from_pretrained(folder)
            if config.model_type in REFUSED and not self._is_saved:
                raise self._refusal(config, REFUSED[config.model_type])
            config.update(self.config_changes)
            for key, value in config.to_dict().items() if dropout is not None else ():
                if _DROPOUT_RATE(key) and type(value) in (int, float):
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
