"""How well a predicted state matches the gold one, by the rules of SGD's scorer."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from components.dialogue.dialogues import State
from components.dialogue.schema import Service, Slot


def slot_scores(
    service: Service, gold: State, predicted: State, fuzzy: bool
) -> list[tuple[Slot, float]]:
    """From 0 to 1, for each slot of the service. Only a prediction's first wording counts."""
    scores = []
    for slot in service.slots:
        right, ours = (state["slot_values"].get(slot.name) for state in (gold, predicted))
        if not (right and ours):
            score = float(not (right or ours))
        elif fuzzy and not slot.is_categorical:
            score = max(similarity(wording, ours[0]) for wording in right)
        else:
            score = float(ours[0] in right)
        scores.append((slot, score))
    return scores


@lru_cache(maxsize=2**14)  # a value stays in the state for many turns
def similarity(gold: str, predicted: str) -> float:
    """In hundredths, whatever the case, the punctuation and the order of the words."""
    first, second = _sorted_words(gold), _sorted_words(predicted)
    return round(100 * SequenceMatcher(None, first, second).ratio()) / 100


def _sorted_words(text: str) -> str:
    # The official scorer drops these code points, and with them letters such as é.
    return " ".join(sorted(re.sub(r"\W", " ", re.sub("[\x80-\xff]", "", text)).lower().split()))


def multiset_f1(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """The F1 of two multisets, which is 1 if both are empty."""
    total = len(gold) + len(predicted)
    return 2 * (Counter(gold) & Counter(predicted)).total() / total if total else 1.0
