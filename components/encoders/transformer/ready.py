"""A checkpoint that was fine-tuned elsewhere, used as it is with its own head."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from components.encoders.transformer.holder import TransformerHolder
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.network import StockHead, head_logits
from components.encoders.transformer.options import FineTuningOptions, TransformerOptions
from components.encoders.transformer.tokenizer import Encoding
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import NeuralTransform
from pipeline.errors import UserError


class ReadyTransformer(Transformer):
    """A transformer with its checkpoint's head for `StockHead.LABELS` or `StockHead.TAGS`.

    Attributes:
        labels: Those of its logits, in order.
        problem_type: As transformers names it, such as `regression`; None if it is not stated.
    """

    def __init__(self, name: Pretrained, options: TransformerOptions, head: StockHead) -> None:
        super().__init__(name, FineTuningOptions(**vars(options)), head)
        if not self.has_trained_head:
            raise UserError(f"{name} lacks its head's weights. Name a complete checkpoint.")
        config = self._network.config
        self.labels = [str(config.id2label[number]) for number in range(config.num_labels)]
        self.problem_type: str | None = config.problem_type
        if head is StockHead.TAGS:
            self.require_stock_logits(lambda v: self.tag_logits(v.values), lambda out: out.logits)

    def text_logits(self, batch: Sequence[Encoding]) -> Tensor:
        """[sequences, labels]."""
        if self.family.is_like_bert and self.packed:
            return self._head_in_fp32(self.first_tokens(batch)[:, None])
        if self.packed:
            values, packing = self(batch)
            return torch.cat([self._head_in_fp32(v[None]) for v in values.split(packing.lengths)])
        can_pad = self.family.batching != "alone" and self._network.config.pad_token_id is not None
        passes = [batch] if can_pad else [[encoding] for encoding in batch]
        outputs = (self._runner.stock_output(*self._inputs(part)) for part in passes)
        return torch.cat([output.logits.float() for output in outputs])

    def tag_logits(self, states: Tensor) -> Tensor:
        """[tokens, tags], for the vectors of those tokens."""
        return self._head_in_fp32(states[None])[0]

    def _head_in_fp32(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):  # bf16 would tie labels
            return head_logits(self._network, states.float())


class ReadyModel(NeuralTransform, TransformerHolder):
    """A step that holds a ReadyTransformer, and learns nothing."""

    encoder: ReadyTransformer

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        return False
