"""The Model that reads windows."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import ClassVar, NamedTuple

from components.encoders.dropout import Rate
from components.encoders.keeping import KeptAsEncoder
from components.encoders.span_head import Logits, SpanHead
from components.encoders.transformer import Transformer
from components.qa.answers import Answer
from components.qa.windows import Windows
from pipeline.contracts import Pretrained
from pipeline.contracts.neural import Loss, Model, require_finite
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError

NO_ANSWER = (0, 0)
"""A window without the answer points at its first token."""


class Window(NamedTuple):
    """One window of a question, and for training its label."""

    of: Windows
    number: int
    label: tuple[int, int] = NO_ANSWER


class _QaTransformer(Transformer):
    """Loads and saves the span layer with the encoder, as Hugging Face's QA models do."""

    auto_class = "AutoModelForQuestionAnswering"
    config_changes: ClassVar = {"num_labels": 2}  # a tagger's or classifier's config has its own


class BertReader(Model, KeptAsEncoder):
    """A transformer that scores each token of a window as the answer's start and as its end.

    An encoder that was trained for QA brings its span layer along, and can answer at once.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
        dropout: Replaces all of the encoder's own dropout rates.
        packed: False takes transformers' stock padded path, which gives the same result slower.
    """

    def __init__(
        self, encoder: Pretrained, dropout: Rate | None = None, packed: bool = True
    ) -> None:
        super().__init__()
        self.encoder = _QaTransformer(encoder, dropout, packed)
        if not hasattr(self.encoder.network, "qa_outputs"):
            raise UserError(f"{encoder} has no plain span layer. Name a BERT-like encoder.")
        self.head = SpanHead()
        self.head.projection = self.encoder.network.qa_outputs
        self.pretrained = not self.encoder.untrained

    def survey(self, windows: list[Windows], answers: list[list[Answer]]) -> None:
        """Show the encoder the contexts."""
        self.encoder.survey(question.context for question in windows)

    def instances(self, windows: Windows, answers: list[Answer], rng: Random) -> list[Window]:
        """Every window, labelled by the first answer that one of them holds."""
        self._require_fit(windows)
        if not answers:
            return [Window(windows, number) for number in range(len(windows))]
        for answer in answers:
            if answer.span and any(labels := windows.labels(answer.span)):
                return [Window(windows, n, label or NO_ANSWER) for n, label in enumerate(labels)]
        return []  # "no answer" would be a false label

    def size(self, instance: Window) -> int:
        """The window's tokens."""
        return instance.of.length(instance.number)

    def forward(self, batch: Sequence[Window]) -> Loss:
        """The span loss, summed over the windows."""
        return self.head.loss(self._encode(batch), [window.label for window in batch])

    def predict(self, windows: list[Windows]) -> list[list[Logits]]:
        """For each question, the scores of each of its windows."""
        for question in windows:
            self._require_fit(question)
        every = [Window(question, n) for question in windows for n in range(len(question))]
        logits: list[Logits] = []
        for batch in self.batches(every, self.size):
            logits += self.head.predict(self._encode(batch))
        require_finite(*logits)
        remaining = iter(logits)
        return [list(islice(remaining, len(question))) for question in windows]

    def export(self, folder: Path) -> None:
        """For `AutoModelForQuestionAnswering`."""
        self.encoder.save(folder)
        self.encoder.tokenizer.export(folder)

    def _encode(self, batch: Sequence[Window]) -> Vectors:
        vectors: Vectors = self.encoder([window.of.encoding(window.number) for window in batch])
        return vectors

    def _require_fit(self, windows: Windows) -> None:
        if windows.layout.vocabulary != self.encoder.tokenizer.vocabulary:
            raise UserError(
                "the windows were cut with another vocabulary than the encoder's. "
                "Give `tokenizer` and `encoder` the same name, as --set ENCODER=... does."
            )
        if windows and windows.length(0) > self.encoder.max_length:
            raise UserError(
                f"the encoder reads at most {self.encoder.max_length} tokens, and a window has "
                f"{windows.length(0)}. Lower the windows' max_length."
            )
