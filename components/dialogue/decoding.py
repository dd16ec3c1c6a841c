"""The heads' answers -> the new state. Both trackers decode here."""

from collections import defaultdict
from collections.abc import Mapping

from components.dialogue.conversation import Belief, Mention, View
from components.dialogue.dialogues import SYSTEM
from components.dialogue.questions import INTENT, Answer, Asks, Gate, Key, filler, likeliest
from components.dialogue.schema import DONTCARE, Slot

Answers = Mapping[Key, Answer]


def conclude(view: View, answers: Answers) -> Belief:
    """The belief after the user's turn. A slot that nothing changes keeps its value."""
    requested = [
        slot.name
        for slot in view.slots
        if _says_yes(answers, Key(Asks.REQUESTED_SLOT_GATE, slot.name))
    ]
    changes = {
        slot.name: value
        for slot in view.slots
        if (value := _new_value(slot, view.belief.values.get(slot.name), answers)) is not None
    }
    return informed(view, answers).changed(likeliest(answers[INTENT]), sorted(requested), changes)


def informed(view: View, answers: Answers) -> Belief:
    """The belief ahead of the user's turn, with what the heads read in the system's text."""
    return view.belief.hearing(
        {
            slot.name: Mention(likeliest(answers[filler(slot, SYSTEM)]), "", view.turn - 1)
            for slot in (view.slots if view.is_text_only else ())
            if _says_yes(answers, Key(Asks.MENTION_GATE, slot.name))
        }
    )


def _new_value(slot: Slot, held: str | None, answers: Answers) -> str | None:
    """The likeliest value, summed over the ways to it; None if that is to keep the one `held`."""
    carried = dict(answers.get(Key(Asks.CARRY_OVER, slot.name), {None: 1.0}))
    not_carried = carried.pop(None)
    gate = answers.get(Key(Asks.SLOT_GATE, slot.name), {Gate.KEEP: 1.0})
    filled = likeliest(answers.get(filler(slot), {None: 1.0}))
    results = {Gate.KEEP: None, Gate.DONTCARE: DONTCARE, Gate.FILL: filled}
    ways = [*((results[way], not_carried * p) for way, p in gate.items()), *carried.items()]
    totals: Answer = defaultdict(float)
    for value, probability in ways:
        totals[None if value == held else value] += probability
    best: str | None = likeliest(totals)
    return best


def _says_yes(answers: Answers, gate: Key) -> bool:
    return gate in answers and bool(likeliest(answers[gate]))
