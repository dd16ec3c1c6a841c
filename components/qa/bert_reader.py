"""The Model that reads windows."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from components.encoders.layers.span_head import Logits, SpanHead
from components.encoders.transformer.holder import TransformerHolder
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.network import StockHead
from components.encoders.transformer.options import DEFAULT_OPTIONS, FineTuningOptions
from components.qa.answers import Answer
from components.qa.windows import Windows, cut_windows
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


class RecutLogits(list[Logits]):
    """A question's scores, with the windows that the reader cut anew for its own vocabulary."""

    def __init__(self, logits: Iterable[Logits], windows: Windows) -> None:
        super().__init__(logits)
        self.windows = windows


class BertReader(Model, TransformerHolder):
    """A transformer that scores each token of a window as the answer's start and as its end.

    An encoder that was trained for QA brings its span layer along, and can answer at once.

    Args:
        encoder: A Hub name, a Hugging Face folder or an earlier run.
    """

    def __init__(self, encoder: Pretrained, options: FineTuningOptions = DEFAULT_OPTIONS) -> None:
        super().__init__()
        self.encoder = Transformer(encoder, options, StockHead.SPANS)
        if self.encoder.span_layer is None:
            raise UserError(f"{encoder} has no plain span layer. Name a BERT-like encoder.")
        self.head = SpanHead()
        self.head.projection = self.encoder.span_layer  # so that it is saved with the encoder
        self.pretrained = self.encoder.has_trained_head
        self.encoder.require_stock_logits(
            lambda vectors: self.head.projection(vectors.values)[:, 0],
            lambda output: output.start_logits,
        )
        self._surveyed: dict[tuple[str, str], Windows] = {}

    def featurizer_inputs(self, *inputs: list[Windows]) -> Iterable[str]:
        return dict.fromkeys(t for w in inputs[0] for t in (w.context_text, w.question_text))

    def survey(self, *columns: list[Any]) -> None:
        """If the encoder adds letters, cut the windows anew, once for all epochs."""
        super().survey(*columns)
        windows = columns[0]
        if (fitting := self._fitting(windows)) is not windows:
            self._surveyed = {
                (question.context_text, question.question_text): question for question in fitting
            }

    def instances(self, windows: Windows, answers: list[Answer], rng: Random) -> list[Window]:
        """Every window, labelled by the first answer that one of them holds."""
        windows = self._surveyed.get((windows.context_text, windows.question_text), windows)
        [windows] = self._fitting([windows])
        if not answers:
            return [Window(windows, number) for number in range(len(windows))]
        for answer in answers:
            if answer.span and any(labels := windows.labels(answer.span)):
                return [Window(windows, n, label or NO_ANSWER) for n, label in enumerate(labels)]
        return []  # "no answer" would be a false label

    def size(self, instance: Window) -> int:
        return instance.of.length(instance.number)

    def forward(self, batch: Sequence[Window]) -> Loss:
        """The span loss, summed over the windows."""
        return self.head.loss(self._encode(batch), [window.label for window in batch])

    def predict(self, windows: list[Windows]) -> list[list[Logits]]:
        """For each question, the scores of each of its windows."""
        fitting = self._fitting(windows)
        every = [Window(question, n) for question in fitting for n in range(len(question))]
        logits: list[Logits] = []
        for batch in self.batches(every, self.size):
            logits += self.head.predict(self._encode(batch))
        require_finite(*logits)
        remaining = iter(logits)
        if fitting is windows:
            return [list(islice(remaining, len(question))) for question in windows]
        return [RecutLogits(islice(remaining, len(question)), question) for question in fitting]

    def export(self, folder: Path) -> None:
        self.encoder.save(folder)
        self.encoder.tokenizer.export(folder)

    def _encode(self, batch: Sequence[Window]) -> Vectors:
        vectors: Vectors = self.encoder([window.of.encoding(window.number) for window in batch])
        return vectors

    def _fitting(self, windows: list[Windows]) -> list[Windows]:
        """`windows`, cut anew with the encoder's tokenizer if they are of another vocabulary."""
        tokenizer = self.encoder.tokenizer
        if windows and windows[0].layout.vocabulary != tokenizer.vocabulary:
            contexts = [question.context_text for question in windows]
            questions = [question.question_text for question in windows]
            windows = cut_windows(tokenizer, windows[0].sizes, contexts, questions)
        for question in filter(None, windows):
            if question.length(0) > self.encoder.max_length:
                raise UserError(
                    f"the encoder reads at most {self.encoder.max_length} tokens, and a window has "
                    f"{question.length(0)}. Lower the windows' max_length."
                )
        return windows
