"""A frame's truth -> the right answer to each of a tracker's questions."""

from collections.abc import Iterator, Sequence
from typing import Any

from components.dialogue.dialogues import SYSTEM
from components.dialogue.instances import Truth
from components.dialogue.passage import occurrence
from components.dialogue.questions import (
    INTENT,
    Asks,
    Choice,
    Gate,
    Inquiry,
    Key,
    Question,
    Questions,
    filler,
)
from components.dialogue.schema import DONTCARE, NO_INTENT, Slot

Right = dict[Key, Sequence[Any]]
"""The outcomes or wordings that are right. A question that is left out teaches nothing."""


def teach(inquiry: Inquiry, truth: Truth) -> Iterator[tuple[Key, Question, Any]]:
    """Answer an inquiry with the labels. Gives each question that has one, with its target."""
    for questions in inquiry.rounds():
        right: Right = {INTENT: [truth.state["active_intent"]]}
        for slot in inquiry.view.slots:
            right[Key(Asks.REQUESTED_SLOT_GATE, slot.name)] = [truth.is_requested(slot.name)]
            if Key(Asks.MENTION_GATE, slot.name) in questions:
                right |= _mention(slot, questions, truth)
            if Key(Asks.SLOT_GATE, slot.name) in questions:
                right |= _change(slot, questions, inquiry, truth)
        for key, question in questions.items():
            if (target := _target(question, right.get(key, ()))) is not None:
                inquiry.answers[key] = question.answer(question.certain(target))
                yield key, question, target
            elif key == INTENT:  # one that the schema lacks teaches nothing, and cues no slot
                inquiry.answers[key] = {NO_INTENT: 1.0}


def _mention(slot: Slot, questions: Questions, truth: Truth) -> Right:
    key = filler(slot, SYSTEM)
    named = [truth.named[slot.name].value] if slot.name in truth.named else []
    is_found = _target(questions[key], named) is not None
    return {Key(Asks.MENTION_GATE, slot.name): [is_found], key: named}


def _change(slot: Slot, questions: Questions, inquiry: Inquiry, truth: Truth) -> Right:
    """A value comes from the user's words if it can, else it is carried, else from any text."""
    view, wordings = inquiry.view, truth.wordings(slot.name)
    gate, carry = Key(Asks.SLOT_GATE, slot.name), Key(Asks.CARRY_OVER, slot.name)
    if carry in questions and (repeated := truth.repeated(slot.name, view)):
        return {carry: [repeated]}
    if not (truth.is_update if inquiry.knows_state else truth.looks_new)(slot.name):
        return {carry: [None], gate: [Gate.KEEP]}
    if DONTCARE in wordings:
        return {carry: [None], gate: [Gate.DONTCARE]}
    can_carry = _target(questions.get(carry), wordings) is not None
    if can_carry and not occurrence(view.said[view.turn].text, wordings):
        return {carry: wordings}
    can_fill = _target(questions.get(filler(slot)), wordings) is not None
    return {carry: [None], gate: [Gate.FILL if can_fill else Gate.KEEP], filler(slot): wordings}


def _target(question: Question | None, right: Sequence[Any]) -> Any:
    """None if the question is not asked, or offers nothing right."""
    if isinstance(question, Choice):
        return next((n for n, outcome in enumerate(question.outcomes) if outcome in right), None)
    return question.excerpt.find(right) if question and right else None
