"""Gold states -> the right answers to a tracker's questions. Inference never comes here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from components.dialogue.conversation import Belief, Conversation, Mention, View, exchanges
from components.dialogue.dialogues import SYSTEM, State, States, Utterance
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
from components.dialogue.schema import DONTCARE, Slot

Targets = dict[Key, Any]


class Truth(NamedTuple):
    """A frame's gold state, the gold values before it, and those that the system just named."""

    state: State
    before: Mapping[str, Sequence[str]]
    named: Mapping[str, str]

    def wordings(self, slot: str) -> Sequence[str]:
        """The slot's gold value."""
        return self.state["slot_values"].get(slot, ())

    def is_update(self, slot: str) -> bool:
        """A list of wordings also grows when the same value is put another way."""
        now = self.wordings(slot)
        return bool(now) and set(now).isdisjoint(self.before.get(slot, ()))


class Lesson(NamedTuple):
    """A training instance."""

    view: View
    truth: Truth


def lessons(said: Sequence[Utterance], gold: States, hide_actions: bool) -> list[Lesson]:
    """Every frame of a dialogue, as a tracker sees it that has made no mistake so far."""
    found = []

    def believe(lesson: Lesson) -> Belief:
        found.append(lesson)
        return _gold_belief(*lesson)

    replay(said, gold, hide_actions, believe)
    return found


def replay(
    said: Sequence[Utterance], gold: States, hide_actions: bool, believe: Callable[[Lesson], Belief]
) -> States:
    """Go through a dialogue, with `believe` in the tracker's place."""
    conversation, before = Conversation(), dict[str, Mapping[str, Sequence[str]]]()
    wordings = _every_wording(gold) if not any(turn.actions for turn in said) else {}
    for exchange, states in zip(exchanges(said), gold, strict=True):
        heard = [turn._replace(actions=()) for turn in exchange] if hide_actions else exchange
        beliefs = []
        for view in conversation.hear(heard):
            name = str(view.service)
            named = _named(name, exchange[:-1], wordings.get(name, {}))
            beliefs.append(believe(Lesson(view, Truth(states[name], before.get(name, {}), named))))
            before[name] = states[name]["slot_values"]
        conversation.believe(beliefs)
    return conversation.states


def teach(inquiry: Inquiry, truth: Truth) -> Iterator[tuple[Key, Question, Any]]:
    """Answer an inquiry with the labels. Gives each question that has one, with its target."""
    for questions in inquiry.rounds():
        for key, target in _targets(questions, inquiry.view, truth).items():
            question = questions[key]
            inquiry.answers[key] = question.answer(question.certain(target))
            yield key, question, target


def _targets(questions: Questions, view: View, truth: Truth) -> Targets:
    outcomes: Targets = {INTENT: truth.state["active_intent"]}
    values: Targets = {}
    for slot in view.slots:
        is_requested = slot.name in truth.state["requested_slots"]
        outcomes[Key(Asks.REQUESTED_SLOT_GATE, slot.name)] = is_requested
        if (gate := Key(Asks.MENTION_GATE, slot.name)) in questions:
            key, named = filler(slot, SYSTEM), truth.named.get(slot.name)
            values[key] = _target(questions[key], [named] if named else [])
            outcomes[gate] = values[key] is not None
        if (gate := Key(Asks.SLOT_GATE, slot.name)) in questions:
            carried, outcomes[gate], values[filler(slot)] = _change(slot, questions, view, truth)
            outcomes[Key(Asks.CARRY_OVER, slot.name)] = carried
    values |= {key: _target(questions.get(key), [outcome]) for key, outcome in outcomes.items()}
    return {key: target for key, target in values.items() if target is not None}


def _change(
    slot: Slot, questions: Questions, view: View, truth: Truth
) -> tuple[str | None, Gate | None, Any]:
    """The value to carry over; failing that the gate's outcome, and the filler's target."""
    wordings = truth.wordings(slot.name)
    carry, fill = questions.get(Key(Asks.CARRY_OVER, slot.name)), questions.get(filler(slot))
    if carry and (repeated := _repeated(slot.name, view, truth)):
        return repeated, None, None
    if not truth.is_update(slot.name):
        return None, Gate.KEEP, None
    if DONTCARE in wordings:
        return None, Gate.DONTCARE, None
    candidates = carry.outcomes if isinstance(carry, Choice) else ()
    carried = next((str(value) for value in candidates if value in wordings), None)
    if carried and not occurrence(view.said[view.turn].text, wordings):
        return carried, None, None
    target = _target(fill, wordings)
    return None, Gate.KEEP if target is None else Gate.FILL, target


def _repeated(slot: str, view: View, truth: Truth) -> str | None:
    """A gold value that the system's actions just gave. To take it anew mends any mistake."""
    mention = view.belief.mentions.get(slot)
    if (
        mention
        and mention.act
        and view.is_recent(mention)
        and mention.value in truth.wordings(slot)
    ):
        return mention.value
    return None


def _target(question: Question | None, accepted: Sequence[Any]) -> Any:
    """None if the question is not asked, or offers nothing right."""
    if isinstance(question, Choice):
        return next((n for n, outcome in enumerate(question.outcomes) if outcome in accepted), None)
    return question.excerpt.find(accepted) if question and accepted else None


def _gold_belief(view: View, truth: Truth) -> Belief:
    named = truth.named if view.is_text_only else {}
    belief = view.belief.hearing({s: Mention(v, "", view.turn - 1) for s, v in named.items()})
    changes = {}
    for slot, wordings in truth.state["slot_values"].items():
        repeated = _repeated(slot, view, truth)
        if truth.is_update(slot) or repeated not in (None, belief.values.get(slot)):
            changes[slot] = repeated or wordings[0]
    return belief.changed(truth.state["active_intent"], (), changes)


def _named(
    service: str, turns: Sequence[Utterance], wordings: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """By the system's actions. Data without any shows it by the states' `wordings` in its text."""
    named = {}
    for turn in turns:
        for slot, own in wordings.items():
            if found := occurrence(turn.text, own):
                named[slot] = next(w for w in own if occurrence(turn.text, [w]) == found)
        for owner, action in turn.actions:
            if str(owner) == service and action.is_on_slot and len(action.values) == 1:
                named[action.slot] = action.values[0]
    return named


def _every_wording(gold: States) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for states in gold:
        for service, state in states.items():
            for slot, wordings in state["slot_values"].items():
                own = found.setdefault(service, {}).setdefault(slot, [])
                own += [wording for wording in wordings if wording not in own]
    return found
