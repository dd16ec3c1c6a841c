"""A classifier's raw scores -> its labels, and probabilities that mean what they say."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit, log_softmax, softmax

from components.classification.outcomes import Classified, by_label
from components.classification.targets import Target, indicators, is_multi_label
from components.text.labels import LabelSet
from pipeline.contracts import to_json

_FILE = "calibration.json"

# The standard deviations of Gaussian priors, which keep a fit to few examples near its start.
_LOG_SCALE_PRIOR, _WEIGHTS_PRIOR, _SHARED_BIAS_PRIOR, _LABEL_BIAS_PRIOR = 0.5, 0.5, 2.0, 0.5
_TRUST_IN_GOLD = 0.5
"""A threshold is fitted to this mix of gold labels and probabilities: gold ones alone are noisy."""


@dataclass(frozen=True)
class Calibration:
    """The logits are `scale * scores + biases`.

    A single label is the one with the highest raw score, so calibration never changes it.

    Attributes:
        biases: One for each label. Among other things, they undo the class weights.
        thresholds: If a text may have several labels, the raw score that each must exceed.
        needs_a_label: Whether a text that passes no threshold gets the label that comes nearest.
    """

    scale: float = 1.0
    biases: Sequence[float] = (0.0,)
    thresholds: Sequence[float] | None = None
    needs_a_label: bool = False

    @classmethod
    def initial(cls, targets: Sequence[Target], weights: np.ndarray, scale: float = 1.0) -> Self:
        """For a classifier that was trained on `targets` with these class weights."""
        thresholds = [0.0] * len(weights) if is_multi_label(targets) else None
        return cls(scale, (-np.log(weights)).tolist(), thresholds, all(targets))

    def classify(self, labels: Sequence[str], scores: np.ndarray) -> Classified:
        """The columns for [examples, labels] of raw scores."""
        named_logits = by_label(labels, scores, self._logits)
        if self.thresholds is None:
            best = [labels[number] for number in scores.argmax(1).tolist()]
            chances = by_label(labels, scores, lambda row: softmax(self._logits(row)))
            return Classified(best, chances, named_logits)
        margins = scores - self.thresholds
        is_chosen = margins > 0
        if self.needs_a_label:
            is_chosen[np.arange(len(scores)), margins.argmax(1)] = True
        chosen = [LabelSet(compress(labels, row)) for row in is_chosen.tolist()]
        chances = by_label(labels, scores, lambda row: expit(self._logits(row)))
        return Classified(chosen, chances, named_logits)

    def fitted(
        self, labels: Sequence[str], scores: np.ndarray, targets: Sequence[Target]
    ) -> "Calibration":
        """Fitted to the scores of examples that the classifier did not learn from.

        That is temperature scaling (Guo et al., 2017). With several labels for a text it is Platt
        scaling, and each label gets the threshold of its best F1.
        """
        is_gold = indicators(targets, labels)
        if self.thresholds is None:
            is_known = is_gold.any(1)
            return self._likeliest(scores[is_known], is_gold[is_known]) if is_known.any() else self
        calibration = self._likeliest(scores, is_gold)
        chances = expit(calibration._logits(scores))
        truths = _TRUST_IN_GOLD * is_gold + (1 - _TRUST_IN_GOLD) * chances
        best = list(map(_best_threshold, scores.T, truths.T))
        thresholds = np.where(is_gold.any(0), best, self.thresholds)
        return replace(calibration, thresholds=thresholds.tolist())

    def as_stock(self) -> tuple[float, np.ndarray, str | None]:
        """The scale, the biases and the `problem_type` of a Hugging Face model that decides alike.

        Such a model takes the highest logit, or else each that is above zero.
        """
        if self.thresholds is None:
            return self.scale, np.zeros(1), None
        return self.scale, -self.scale * np.array(self.thresholds), "multi_label_classification"

    def save(self, folder: Path) -> None:
        """Write it into its classifier's folder."""
        (folder / _FILE).write_text(to_json(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The runs of format 1 have none, and their scores are their logits."""
        return cls(**json.loads((folder / _FILE).read_bytes()) if (folder / _FILE).exists() else {})

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        logits: np.ndarray = self.scale * scores.astype(float) + self.biases
        return logits

    def _likeliest(self, scores: np.ndarray, is_gold: np.ndarray) -> "Calibration":
        """The scale and the biases that make the gold labels likeliest, under the priors."""
        from scipy.optimize import minimize  # slow to import, and prediction does without it

        count = scores.shape[1]
        start = np.broadcast_to(self.biases, count)
        directions = [sparse.csr_array(_WEIGHTS_PRIOR * start[None])]
        if self.thresholds is not None:
            directions.append(sparse.csr_array(np.full((1, count), _SHARED_BIAS_PRIOR)))
            directions.append(_LABEL_BIAS_PRIOR * sparse.eye_array(count))
        to_biases = sparse.vstack(directions)

        def moved(step: np.ndarray) -> "Calibration":
            """`step` is in standard deviations of the priors."""
            scale = self.scale * np.exp(_LOG_SCALE_PRIOR * step[0])
            return replace(self, scale=float(scale), biases=(start + step[1:] @ to_biases).tolist())

        def loss_and_gradient(step: np.ndarray) -> tuple[float, np.ndarray]:
            candidate = moved(step)
            logits = candidate._logits(scores)
            if self.thresholds is None:
                loss, chances = -log_softmax(logits, 1)[is_gold].sum(), softmax(logits, 1)
            else:
                loss, chances = (
                    np.logaddexp(0, np.where(is_gold, -logits, logits)).sum(),
                    expit(logits),
                )
            errors = chances - is_gold
            by_scale = _LOG_SCALE_PRIOR * candidate.scale * (errors * scores).sum()
            return loss + step @ step / 2, np.append(by_scale, to_biases @ errors.sum(0)) + step

        size = 1 + to_biases.shape[0]
        best = minimize(loss_and_gradient, np.zeros(size), jac=True, bounds=[(-20, 20)] * size)
        return moved(best.x)


def _best_threshold(scores: np.ndarray, truths: np.ndarray) -> float:
    """For one label. `truths` are the chances that the examples have it."""
    levels, places = np.unique(-scores, return_inverse=True)
    hits, guesses = np.cumsum(np.bincount(places, truths)), np.cumsum(np.bincount(places))
    last = int((hits / (hits[-1] + guesses)).argmax())
    following = levels[last + 1] if last + 1 < len(levels) else levels[last] + 1
    return float(-(levels[last] + following) / 2)
