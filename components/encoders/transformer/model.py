"""A pretrained transformer as a Featurizer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from components.encoders.layers.dropout import use_cheap_dropout
from components.encoders.transformer.attention import (
    Edges,
    has_flash,
    lacks_fused_dropout,
    packed_attention,
)
from components.encoders.transformer.cuda_graphs import GraphedEncoder
from components.encoders.transformer.exporting import ExportedHead, export_as
from components.encoders.transformer.families import Family, proven_family
from components.encoders.transformer.letters import UnknownTokens, add_letters
from components.encoders.transformer.network import (
    StockHead,
    blocks_of,
    family_refusal,
    head_logits,
    keep_blocks,
    load_network,
)
from components.encoders.transformer.options import DEFAULT_OPTIONS, FineTuningOptions
from components.encoders.transformer.sources import (
    copy_sentence_modules,
    locate,
    quietly,
    saved_size,
    stored_weights,
)
from components.encoders.transformer.tokenizer import Encoding, Tokenizer
from pipeline.contracts import NotInConfig, Pretrained, SavedModel
from pipeline.contracts.monitoring import pause_point
from pipeline.contracts.neural import Featurizer
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError

_PROBE = ("Which words are these?", "A few words to try the model on.")


class Transformer(Featurizer):
    """A pretrained transformer, which gives one vector for each token of a batch of Encodings.

    The BERT, DistilBERT, RoBERTa and XLM-R families run without padding.

    Args:
        name: A Hub name, a Hugging Face folder or an earlier run.
        keep_head: If the checkpoint is a classifier or a tagger, the labels that it shares with the
            training data start from its weights. By default they do.
    """

    format_1_defaults: ClassVar = {"keep_head": False}

    def __init__(
        self,
        name: Pretrained,
        options: FineTuningOptions = DEFAULT_OPTIONS,
        head: Annotated[StockHead, NotInConfig] = StockHead.NONE,
        keep_head: bool | None = None,
    ) -> None:
        super().__init__()
        self.keeps_head = keep_head is not False
        self.source, self.new_letters, self._head = locate(name), options.new_letters, head
        # A run goes on as it was trained, even on a family that a later release refuses.
        self._is_saved = isinstance(name, SavedModel)
        self.tokenizer = Tokenizer(self.source)
        network, missing = load_network(self.source, head, options.dropout, self._is_saved)
        self.add_module("network", network)  # checkpoints know its weights by this name
        self.has_trained_head = not missing
        config = self._network.config
        self.size = config.hidden_size
        # The RoBERTa family counts positions from after its padding index.
        positions = getattr(getattr(self._body, "embeddings", None), "position_embeddings", None)
        reserved = getattr(positions, "padding_idx", None)
        self._first_position = 0 if reserved is None else reserved + 1
        self.max_length = getattr(config, "max_position_embeddings", 512) - self._first_position
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._graphed: GraphedEncoder | None = None
        self._unknown = UnknownTokens(self.source.name)
        self.family = proven_family(config) or self._try_unproven_family()
        if not self._is_saved:
            self._drop_blocks(options.layers, options.up_to_layer)
        self.packed = options.packed and self.family.batching == "packed"
        if self.packed:
            transformers.AttentionInterface.register("packed", packed_attention)
            self._network.set_attn_implementation("packed")
            use_cheap_dropout(self._network)

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        """Yes, unless the component that holds it says otherwise."""
        return True

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        return saved_size(settings["name"])

    def survey(self, sequences: Iterable[object]) -> None:
        """Add the letters that it lacks, if `sequences` are texts or lists of words."""
        is_trained = self._network.get_input_embeddings().weight.requires_grad
        if is_trained if self.new_letters is None else self.new_letters:
            add_letters(self.tokenizer, self._network, _texts(sequences))

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Single texts as inputs for `forward`. A text is never cut: one too long fails there."""
        return self.tokenizer.encode(texts)

    def forward(self, batch: Sequence[Encoding]) -> Vectors:
        inputs, packing = self._inputs(batch)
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
            expected = stock(self._network(**self._as_row(probe))).flatten()
            if not torch.allclose(ours(self([probe])).flatten(), expected, atol=1e-3):
                raise ValueError(f"{type(self._network).__name__} computes its logits otherwise")

    def train(self, mode: bool = True) -> Self:
        """Prediction gets the memory that training's graphs held."""
        if not mode:
            self._graphed = None
        return super().train(mode)

    def pretrained_layers(self) -> list[list[nn.Parameter]]:
        """The embeddings, then each block. What follows the blocks goes with the last one."""
        blocks = blocks_of(self._network)
        number_of = {id(w): n for n, block in enumerate(blocks, 1) for w in block.parameters()}
        layers: list[list[nn.Parameter]] = [[] for _ in range(len(blocks) + 1)]
        number = 0
        for weight in self._body.parameters():
            number = number_of.get(id(weight), number)
            layers[number].append(weight)
        return layers

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        device: torch.device = self._network.device
        return device

    @property
    def model_type(self) -> str:
        """The name of its family in transformers, such as `bert`."""
        return str(self._network.config.model_type)

    @property
    def span_layer(self) -> nn.Module | None:
        """With `StockHead.SPANS`, the linear layer that scores starts and ends, if it has one."""
        return getattr(self._network, "qa_outputs", None)

    @property
    def output_layer(self) -> nn.Linear:
        """With `StockHead.CAUSAL_LM`, the layer that turns a state into the next token's logits."""
        layer: nn.Linear = self._network.get_output_embeddings()
        return layer

    def masked_lm_logits(self, states: Tensor) -> Tensor:
        """With `StockHead.MASKED_LM`, the logits of the tokens that these states stand for."""
        return head_logits(self._network, states[None])[0]

    def stored_span_weights(self) -> dict[str, Tensor]:
        """The `weight` and `bias` of the checkpoint's layer for QA; empty if it has none."""
        return {
            name.removeprefix("qa_outputs."): tensor
            for name, tensor in stored_weights(self.source)
            if name.startswith("qa_outputs.")
        }

    def export_with_head(self, head: ExportedHead, folder: Path) -> None:
        """Write the encoder under a head of ours, as weights that a stock class loads."""
        [probe] = self.encode(_PROBE[1:])
        with torch.no_grad():
            expected = head.logits(self([probe]))
        export_as(self._network, head, probe, expected, folder)

    def save(self, folder: Path) -> None:
        """Write an ordinary Hugging Face folder."""
        with quietly():
            self._network.save_pretrained(folder)
        self.tokenizer.save(folder)
        if self._head is StockHead.MASKED_LM:  # a sentence encoder that is adapted stays one
            copy_sentence_modules(self.source, folder)

    def load(self, folder: Path) -> None:
        """Nothing is left to load: the constructor was given `folder`."""

    def provenance(self) -> dict[str, Any]:
        return self.source.provenance()

    @property
    def _network(self) -> Any:
        return self._modules["network"]

    @property
    def _body(self) -> nn.Module:
        body: nn.Module = self._network.base_model
        return body

    def _drop_blocks(self, layers: int | None, up_to_layer: int | None) -> None:
        if (layers or up_to_layer) and not self.family.can_drop_blocks:
            raise UserError(
                f"{self.source.name} is of the family {self._network.config.model_type}, whose "
                "blocks can't be dropped safely. Remove `layers` and `up_to_layer`."
            )
        if up_to_layer and up_to_layer < len(blocks_of(self._network)):
            keep_blocks(self._network, range(up_to_layer))
        count = len(blocks_of(self._network))
        if layers and layers > count:
            raise UserError(f"{self.source.name} has {count} blocks. Lower `layers`.")
        if layers:
            keep_blocks(self._network, [round(at) for at in np.linspace(0, count - 1, layers)])

    def _try_unproven_family(self) -> Family:
        """Run it once, and see whether its first token knows of its last."""
        probe = self._probe()
        changed = probe._replace(ids=np.append(probe.ids[:-1], probe.ids[len(probe.ids) // 2]))
        with self._refusing_failures(), torch.no_grad():
            first, second = (
                self._body(**self._as_row(encoding))[0][0] for encoding in (probe, changed)
            )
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
            cause = str(error).partition("\n")[0]
            raise family_refusal(self.source, self._network.config, cause) from error

    def _inputs(self, batch: Sequence[Encoding]) -> tuple[dict[str, Tensor], Packing]:
        packing = Packing([len(encoding.ids) for encoding in batch], self._network.device)
        if max(packing.lengths) > self.max_length:
            raise UserError(
                f"{self.source.name} reads at most {self.max_length} tokens at once, and got "
                f"{max(packing.lengths)}. Lower max_length."
            )
        pause_point()
        ids, type_ids = (np.concatenate(part, dtype=np.int64) for part in zip(*batch, strict=True))
        self._unknown.count(ids, self.tokenizer)
        inputs = {"input_ids": packing.tensor(ids)}
        if self._has_token_types:
            inputs["token_type_ids"] = packing.tensor(type_ids)
        return inputs, packing

    def _run_packed(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        inputs["position_ids"] = packing.positions + self._first_position
        layout: Packing | Edges = packing
        if has_flash(packing.device, self.size // self._network.config.num_attention_heads):
            # Capturing beside the exchanges of several processes is untested.
            if self.training and torch.is_grad_enabled() and not torch.distributed.is_initialized():
                self._graphed = self._graphed or GraphedEncoder(
                    self._body, self.size, self.max_length
                )
                if self._graphed.is_ready:
                    return self._graphed(inputs, packing)
            edges = np.cumsum([0, *packing.lengths], dtype=np.int32)
            layout = Edges(packing.tensor(edges), max(packing.lengths))
        row = {name: values[None] for name, values in inputs.items()}
        vectors: Tensor = self._body(**row, packing=layout).last_hidden_state
        return vectors.squeeze(0)

    def _run_padded(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        if self.training and lacks_fused_dropout(packing.device):
            self._network.set_attn_implementation("eager")
        return packing.unpad(self._body(**self._padded(inputs, packing))[0])

    def _padded(self, inputs: dict[str, Tensor], packing: Packing) -> dict[str, Tensor]:
        fill = {"input_ids": getattr(self._network.config, "pad_token_id", None) or 0}
        padded = {name: packing.pad(values, fill.get(name, 0)) for name, values in inputs.items()}
        return padded | {"attention_mask": packing.mask.long()}

    def _run_alone(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        """Neighbours of one length, as a long text's windows are, still share a pass."""
        parts, start = [], 0
        for _, run in groupby(packing.lengths):
            lengths = list(run)
            rows = {name: values[start : start + sum(lengths)] for name, values in inputs.items()}
            parts.append(self._run_padded(rows, Packing(lengths, packing.device)))
            start += sum(lengths)
        return torch.cat(parts)


def _texts(sequences: Iterable[object]) -> Iterator[str]:
    for sequence in sequences:
        if isinstance(sequence, str):
            yield sequence
        elif isinstance(sequence, list | tuple) and all(isinstance(w, str) for w in sequence):
            yield " ".join(sequence)
