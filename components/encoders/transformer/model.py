"""A pretrained transformer as a Featurizer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from components.encoders.transformer.exporting import ExportedHead, export_as
from components.encoders.transformer.families import Family, proven_family
from components.encoders.transformer.letters import UnknownTokens, add_letters
from components.encoders.transformer.low_memory import checkpointed_blocks, low_rank_adapters
from components.encoders.transformer.network import (
    StockHead,
    blocks_of,
    family_refusal,
    head_logits,
    keep_blocks,
    load_network,
    token_limit,
)
from components.encoders.transformer.options import DEFAULT_OPTIONS, FineTuningOptions
from components.encoders.transformer.running import Inputs, Runner
from components.encoders.transformer.sources import (
    copy_sentence_modules,
    locate,
    quietly,
    saved_size,
    stored_weights,
)
from components.encoders.transformer.tokenizer import Encoding, Tokenizer
from pipeline.contracts import LowRank, NotInConfig, Pretrained, SavedModel
from pipeline.contracts.monitoring import pause_point
from pipeline.contracts.neural import Featurizer
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError

_PROBE = ("Which words are these?", "A few words to try the model on.")


class Transformer(Featurizer):
    """A pretrained transformer, which gives one vector for each token of a batch of Encodings.

    BERT, its near relatives and ModernBERT run without padding.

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
        self.max_length = token_limit(self._network)
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._has_new_letters = False
        self._unknown = UnknownTokens(self.source.name)
        self.family = proven_family(config) or self._try_unproven_family()
        if not self._is_saved:
            self._drop_blocks(options.layers, options.up_to_layer)
        self._runner = Runner(self._network, self.family, options.packed)
        self.packed = self._runner.packed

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
            self._has_new_letters = add_letters(self.tokenizer, self._network, _texts(sequences))

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Single texts as inputs for `forward`. A text is never cut: one too long fails there."""
        return self.tokenizer.encode(texts)

    def forward(self, batch: Sequence[Encoding]) -> Vectors:
        inputs, packing = self._inputs(batch)
        return Vectors(self._runner(inputs, packing), packing)

    def first_tokens(self, batch: Sequence[Encoding]) -> Tensor:
        """[sequences, size]: the vector of each one's first token."""
        return self._runner.first_tokens(*self._inputs(batch))

    def prepare_inference(self, in_int8: bool) -> None:
        self._runner.prepare_inference(in_int8)

    def low_rank_training(self, rank: int) -> AbstractContextManager[LowRank]:
        """Letters that were added still need their embeddings to be trained."""
        self._runner.uses_cuda_graphs = False
        return low_rank_adapters(self._network, rank, trains_embeddings=self._has_new_letters)

    def gradient_checkpointing(self) -> AbstractContextManager[None]:
        self._runner.uses_cuda_graphs = False
        return checkpointed_blocks(self._network)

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
        super().train(mode)
        self._runner.set_training(self.training)
        return self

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
        """With `StockHead.SPANS`, what scores a token's vector as a start and as an end."""
        if self.model_type == "modernbert":
            return nn.Sequential(self._network.head, self._network.drop, self._network.classifier)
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

    def _inputs(self, batch: Sequence[Encoding]) -> tuple[Inputs, Packing]:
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


def _texts(sequences: Iterable[object]) -> Iterator[str]:
    for sequence in sequences:
        if isinstance(sequence, str):
            yield sequence
        elif isinstance(sequence, list | tuple) and all(isinstance(w, str) for w in sequence):
            yield " ".join(sequence)
