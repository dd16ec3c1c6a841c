"""A labelled dialogue -> its frames, each with its truth. Inference never comes here."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from components.dialogue.conversation import Belief, Conversation, Mention, View, exchanges
from components.dialogue.dialogues import State, States, Utterance
from components.dialogue.passage import occurrence


class Truth(NamedTuple):
    """A frame's gold state, the gold values before it, and those that the system just named."""

    state: State
    before: Mapping[str, Sequence[str]]
    named: Mapping[str, Mention]

    def wordings(self, slot: str) -> Sequence[str]:
        """The slot's gold value."""
        return self.state["slot_values"].get(slot, ())

    def is_requested(self, slot: str) -> bool:
        """Whether the user asks for the slot."""
        return slot in self.state["requested_slots"]

    def is_update(self, slot: str) -> bool:
        """A list of wordings also grows when the same value is put another way."""
        now = self.wordings(slot)
        return bool(now) and set(now).isdisjoint(self.before.get(slot, ()))

    def looks_new(self, slot: str) -> bool:
        """Without the state, a value that is confirmed or accepted can't be told from an update."""
        is_agreed = self._is_named(slot) and (
            self.named[slot].act == "CONFIRM"
            or any(self._is_named(other) and self.is_update(other) for other in self.named)
        )
        return is_agreed or self.is_update(slot)

    def repeated(self, slot: str, view: View) -> str | None:
        """The gold value, if the system's actions just gave it. To take it anew mends a mistake.

        One that is read from the text may itself be a mistake, and so doesn't count.
        """
        return self.named[slot].value if self._is_named(slot) and not view.is_text_only else None

    def _is_named(self, slot: str) -> bool:
        return slot in self.named and self.named[slot].value in self.wordings(slot)


class FrameInstance(NamedTuple):
    """A training instance: what the tracker sees of one frame, and what is true of it."""

    view: View
    truth: Truth


def frame_instances(
    said: Sequence[Utterance], gold: States, hide_actions: bool
) -> list[FrameInstance]:
    """Every frame of a dialogue, as a tracker sees it that has made no mistake so far."""
    found = []

    def believe(instance: FrameInstance) -> Belief:
        found.append(instance)
        return _gold_belief(*instance)

    replay(said, gold, hide_actions, believe)
    return found


def replay(
    said: Sequence[Utterance],
    gold: States,
    hide_actions: bool,
    believe: Callable[[FrameInstance], Belief],
) -> States:
    """Go through a dialogue, with `believe` in the tracker's place."""
    conversation, before = Conversation(), dict[str, Mapping[str, Sequence[str]]]()
    wordings = _every_wording(gold) if not any(turn.actions for turn in said) else {}
    for exchange, states in zip(exchanges(said), gold, strict=True):
        heard = [turn._replace(actions=()) for turn in exchange] if hide_actions else exchange
        beliefs = []
        for view in conversation.hear(heard):
            name = str(view.service)
            named = _named(view, exchange[:-1], wordings.get(name, {}))
            beliefs.append(
                believe(FrameInstance(view, Truth(states[name], before.get(name, {}), named)))
            )
            before[name] = states[name]["slot_values"]
        conversation.believe(beliefs)
    return conversation.states


def _gold_belief(view: View, truth: Truth) -> Belief:
    named = truth.named if view.is_text_only else {}
    belief = view.belief.hearing(
        {slot: mention._replace(act="") for slot, mention in named.items()}
    )
    changes = {}
    for slot, wordings in truth.state["slot_values"].items():
        repeated = truth.repeated(slot, view)
        if truth.is_update(slot) or repeated not in (None, belief.values.get(slot)):
            changes[slot] = repeated or wordings[0]
    return belief.changed(truth.state["active_intent"], (), changes)


def _named(
    view: View, turns: Sequence[Utterance], wordings: Mapping[str, Sequence[str]]
) -> dict[str, Mention]:
    """By the system's actions. Data without any shows it by the states' `wordings` in its text."""
    named = {}
    for turn in turns:
        for slot, of_slot in wordings.items():
            if found := occurrence(turn.text, of_slot):
                value = next(w for w in of_slot if occurrence(turn.text, [w]) == found)
                named[slot] = Mention(value, "", view.turn - 1)
        for owner, action in turn.actions:
            if str(owner) == str(view.service) and action.value:
                named[action.slot] = Mention(action.value, action.act, view.turn - 1)
    return named


def _every_wording(gold: States) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for states in gold:
        for service, state in states.items():
            for slot, wordings in state["slot_values"].items():
                known = found.setdefault(service, {}).setdefault(slot, [])
                known += [wording for wording in wordings if wording not in known]
    return found
