"""SGD's official metrics, from 0 to 100: each is a mean over the gold user frames."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal

import numpy as np

from components.dialogue.dialogues import State, States
from components.dialogue.matching import multiset_f1, slot_scores
from components.dialogue.schema import Schema, Service, Slot, service_named
from components.text.label_metrics import PERCENT
from pipeline.contracts import Metric, Score
from pipeline.errors import UserError

Slots = Literal["all", "categorical", "free_form"]


class _FrameMetric(Metric):
    value_range = PERCENT
    across_turn = False

    def __init__(self, per_service: bool = False) -> None:
        self.per_service = per_service

    def __call__(
        self,
        schema: list[Schema],
        gold_states: list[States | None],
        states: list[States],
        seen: list[Sequence[str]] | None = None,
    ) -> Score | None:
        groups: dict[str, list[float]] = defaultdict(list)
        items = []
        for row, (services, golds, ours) in enumerate(
            zip(schema, gold_states, states, strict=True)
        ):
            of_dialogue = []
            for turn in self._turns(services, golds, ours) if golds else ():
                of_dialogue += self._units(turn.values())
                for group, scores in self._grouped(turn, seen[row] if seen else None).items():
                    groups[group] += self._units(scores)
            items.append((sum(of_dialogue), len(of_dialogue)))
        sums = np.sum(items, axis=0)
        if not sums[1]:
            return None
        order = sorted(groups, key=lambda group: (group not in ("seen", "unseen"), group))
        parts = {group: 100 * fmean(groups[group]) for group in order}
        return Score(_percent(sums), parts, items, _percent)

    def of_frame(self, service: Service, gold: State, predicted: State) -> float | None:
        """From 0 to 1; None where the measure is not defined."""
        raise NotImplementedError

    def _turns(self, schema: Schema, golds: States, ours: States) -> Iterator[dict[str, float]]:
        if [turn.keys() for turn in golds] != [turn.keys() for turn in ours]:
            raise UserError("A tracker must give one state for each frame of each user turn.")
        for gold, predicted in zip(golds, ours, strict=True):
            scores = {
                s: self.of_frame(service_named(schema, s), gold[s], predicted[s]) for s in gold
            }
            yield {service: score for service, score in scores.items() if score is not None}

    def _grouped(
        self, turn: Mapping[str, float], seen: Sequence[str] | None
    ) -> dict[str, list[float]]:
        groups = defaultdict(list)
        for service, score in turn.items():
            if seen is not None:
                groups["seen" if service in seen else "unseen"].append(score)
            if self.per_service:
                groups[f"{service}_service" if service in ("seen", "unseen") else service].append(
                    score
                )
        return groups

    def _units(self, of_turn: Iterable[float]) -> list[float]:
        scores = list(of_turn)
        return [math.prod(scores)] if self.across_turn and scores else scores


def _percent(sums: np.ndarray) -> float:
    return float(100 * sums[0] / sums[1])


class _GoalMetric(_FrameMetric):
    def __init__(self, fuzzy: bool = True, slots: Slots = "all", per_service: bool = False) -> None:
        super().__init__(per_service)
        self.fuzzy, self.slots = fuzzy, slots

    def _scores(self, service: Service, gold: State, predicted: State) -> list[tuple[Slot, float]]:
        return [
            (slot, score)
            for slot, score in slot_scores(service, gold, predicted, self.fuzzy)
            if self.slots in ("all", "categorical" if slot.is_categorical else "free_form")
        ]


class JointGoalAccuracy(_GoalMetric):
    """The product of a frame's slot scores: whether its whole state is right.

    Args:
        fuzzy: A free-form value earns its similarity to the gold one. False asks for equal text.
        slots: The kind of slots to score.
        per_service: Also give the score of each service.
        across_turn: Multiply over the frames of a turn too, as is usual for MultiWOZ.
    """

    def __init__(
        self,
        fuzzy: bool = True,
        slots: Slots = "all",
        per_service: bool = False,
        across_turn: bool = False,
    ) -> None:
        super().__init__(fuzzy, slots, per_service)
        self.across_turn = across_turn

    def of_frame(self, service: Service, gold: State, predicted: State) -> float | None:
        scores = [score for _, score in self._scores(service, gold, predicted)]
        return math.prod(scores) if scores else None


class AverageGoalAccuracy(_GoalMetric):
    """The mean score of the slots that a frame's gold state fills.

    Args:
        fuzzy: A free-form value earns its similarity to the gold one. False asks for equal text.
        slots: The kind of slots to score.
        per_service: Also give the score of each service.
    """

    def of_frame(self, service: Service, gold: State, predicted: State) -> float | None:
        every = self._scores(service, gold, predicted)
        scores = [score for slot, score in every if slot.name in gold["slot_values"]]
        return fmean(scores) if scores else None


class ActiveIntentAccuracy(_FrameMetric):
    """The share of frames with the right intent, NONE included.

    Args:
        per_service: Also give the score of each service.
    """

    def of_frame(self, service: Service, gold: State, predicted: State) -> float:
        return float(gold["active_intent"] == predicted["active_intent"])


class RequestedSlotsF1(_FrameMetric):
    """F1 of the slots that the user asks for. A frame with none on either side scores 100.

    Args:
        per_service: Also give the score of each service.
    """

    def of_frame(self, service: Service, gold: State, predicted: State) -> float:
        return multiset_f1(gold["requested_slots"], predicted["requested_slots"])
