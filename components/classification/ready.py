"""Classifiers that were trained elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from components.classification.calibration import Calibration
from components.classification.outcomes import Classified, by_label
from components.encoders.transformer.network import StockHead
from components.encoders.transformer.options import DEFAULT_OPTIONS, TransformerOptions
from components.encoders.transformer.ready import ReadyModel, ReadyTransformer
from components.encoders.transformer.tokenizer import Encoding
from components.text.labels import label_coverage
from components.text.pairs import Text
from pipeline.contracts import LabelCoverage, Pretrained
from pipeline.contracts.neural import require_finite
from pipeline.errors import UserError, choices

_INPUTS_AT_ONCE = 16_384


class ReadyClassifier(ReadyModel):
    """A checkpoint with a classification head, used as it is.

    `predicted` is a label. For a multi-label checkpoint it is the list of those whose probability
    is over a half, and for a regression it is the number. A long text is read in windows.

    Args:
        encoder: A Hub name or a Hugging Face folder.
        labels: For a checkpoint of natural language inference (NLI): your own labels. It picks the
            one whose `hypothesis` a text entails most.
        hypothesis: The sentence that says that a text has a label, which stands at `{}`.
        rename: Other names for the checkpoint's labels, as in `{LABEL_1: spam}`.
    """

    def __init__(
        self,
        encoder: Pretrained,
        labels: list[str] | None = None,
        hypothesis: str = "This example is {}.",
        rename: dict[str, str | int] | None = None,
        options: TransformerOptions = DEFAULT_OPTIONS,
    ) -> None:
        super().__init__()
        self.encoder = ReadyTransformer(encoder, options, StockHead.LABELS)
        self._hypotheses = [hypothesis.replace("{}", label) for label in labels or ()]
        self._entailment = _entailment_row(self.encoder) if labels else None
        self._labels = _renamed(labels or self.encoder.labels, rename or {})
        problem_type = None if labels else self.encoder.problem_type
        self._is_multi_label = problem_type == "multi_label_classification"
        self._is_regression = problem_type == "regression" or (
            len(self._labels) == 1 and not self._is_multi_label
        )

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        if settings["labels"] is not None and len(set(settings["labels"])) < 2:
            yield "give at least two `labels` to choose from."
        if "{}" not in settings["hypothesis"]:
            yield "`hypothesis` has no place for the label. Write {} where it stands."

    def __call__(self, text: list[Text]) -> Classified:
        logits = self._entailments(text) if self._hypotheses else self._logits(text)
        if self._is_regression:
            values = logits[:, 0] if len(self._labels) == 1 else logits
            return Classified(values.tolist(), [{} for _ in text], by_label(self._labels, logits))
        as_trained = Calibration(thresholds=[0.0] if self._is_multi_label else None)
        return as_trained.classify(self._labels, logits)

    def label_coverage(self, *columns: list[Any] | None) -> Iterator[LabelCoverage]:
        """Of the labels in its last column."""
        if not self._is_regression:
            yield label_coverage(columns[-1] or (), self._labels, ignore_case=True)

    def _entailments(self, texts: Sequence[Text]) -> np.ndarray:
        if not all(isinstance(text, str) for text in texts):
            raise UserError("with `labels`, give single texts and not pairs.")
        pairs = [(str(text), hypothesis) for text in texts for hypothesis in self._hypotheses]
        return self._logits(pairs)[:, self._entailment].reshape(len(texts), -1)

    def _logits(self, texts: Sequence[Text]) -> np.ndarray:
        """[texts, the checkpoint's labels]: the mean over each text's windows."""
        tokenizer, means = self.encoder.tokenizer, []
        length = min(self.encoder.max_length, tokenizer.stated_length)
        for start in range(0, len(texts), _INPUTS_AT_ONCE):
            by_text = tokenizer.encode_windows(texts[start : start + _INPUTS_AT_ONCE], length)
            windows = [window for of_text in by_text for window in of_text]
            with self.inference():
                rows = iter(self.in_batches(windows, lambda w: len(w.ids), self._of_batch))
            means += [np.mean(list(islice(rows, len(of_text))), 0) for of_text in by_text]
        return np.stack(means)

    def _of_batch(self, windows: list[Encoding]) -> list[np.ndarray]:
        logits = self.encoder.text_logits(windows).cpu()
        require_finite(logits)
        return list(logits.numpy())


def _entailment_row(encoder: ReadyTransformer) -> int:
    for row, label in enumerate(encoder.labels):
        if label.casefold().startswith("entail"):
            return row
    raise UserError(
        f"{encoder.source.name} has no label for entailment, so it can't take `labels`. It has "
        f"{', '.join(encoder.labels[:10])}. Name an NLI model, such as facebook/bart-large-mnli."
    )


def _renamed(labels: Sequence[str], rename: Mapping[str, str | int]) -> list[str]:
    for label in rename:
        if label not in labels:
            raise UserError(f"`rename`: the model has no label '{label}'. {choices(label, labels)}")
    names = [str(rename.get(label, label)) for label in labels]
    if len(set(names)) < len(names):
        raise UserError("two labels have the same name. Give each its own.")
    return names
