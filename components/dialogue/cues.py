"""Facts about a frame that the one-pass tracker's heads get beside the encoder's vectors.

No cue names a service or a slot, so what is learned from them holds for unseen services too.
"""

from collections.abc import Iterable, Sequence

from components.dialogue.candidates import Candidate
from components.dialogue.conversation import Belief, View
from components.dialogue.dialogues import Utterance
from components.dialogue.passage import occurrence
from components.dialogue.prompts import words
from components.dialogue.schema import DONTCARE, NO_INTENT, Slot

_ACTS = (
    *("CONFIRM", "GOODBYE", "INFORM", "INFORM_COUNT", "NOTIFY_FAILURE", "NOTIFY_SUCCESS"),
    *("OFFER", "OFFER_INTENT", "REQUEST", "REQ_MORE", "OTHER"),
)
# In another language these two do nothing, and the encoder has to learn more.
_VAGUE = {"of", "name", "number"}
_NUMBERS = {
    str(number): word
    for number, word in enumerate(
        ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    )
}

CUES = (
    *("first_frame", "had_no_intent", "after_others", "text_only", "system_elsewhere"),
    *("returning", "shared_turn", "same_name", "shared_word"),
    *("no_intent", "previous_intent", "offered_intent", "transactional", "could_be_served"),
    *("categorical", "can_hold", "filled", "dontcare", "ever_required"),
    *("required", "optional", "was_listed", "new_intent", "in_text", "in_reply"),
    *("named_now", "named_earlier", "named_same", "of_system", "not_carried", "own_mention"),
    *("held_elsewhere", "named_elsewhere", "latest_service", "already_here", "intent", "value"),
    *(f"{place} {act}" for place in ("turn", "slot", "named") for act in _ACTS),
)
"""Trained weights go by this order."""


def of_frame(view: View) -> list[str]:
    """Where the dialogue stands, and what the system just did."""
    actions = [pair for turn in view.replied_to for pair in turn.actions]
    return _acts("turn", (action.act for _, action in actions)) + _true(
        first_frame=view.belief.intent is None,
        had_no_intent=view.belief.intent == NO_INTENT,
        returning=view.is_return,
        shared_turn=len(view.said[view.turn].services) > 1,
        after_others=view.others,
        text_only=view.is_text_only,
        system_elsewhere=any(str(service) != str(view.service) for service, _ in actions),
    )


def of_intent(view: View, name: str) -> list[str]:
    """The cues of an intent that is offered as an option."""
    intent, belief = view.service.intent_named.get(name), view.belief
    known = belief.values.keys() | belief.mentions.keys()
    return _true(
        intent=True,
        no_intent=intent is None,
        previous_intent=name == belief.intent,
        offered_intent=any(
            action.act == "OFFER_INTENT"
            and name in action.values
            and str(owner) == str(view.service)
            for turn in view.replied_to
            for owner, action in turn.actions
        ),
        transactional=intent and intent.is_transactional,
        could_be_served=intent and known.issuperset(intent.required_slots),
    )


def of_slot(view: View, slot: Slot) -> list[str]:
    """A slot, by the schema and the state alone."""
    service, held = view.service, view.belief.values.get(slot.name)
    return _true(
        categorical=slot.is_categorical,
        can_hold=service.can_hold(slot.name),
        filled=held,
        dontcare=held == DONTCARE,
        ever_required=any(slot.name in intent.required_slots for intent in service.intents),
    )


def of_slot_in_turn(view: View, slot: Slot, intent_name: str, belief: Belief) -> list[str]:
    """A slot, once the turn's intent is known, and `belief` holds what the system named."""
    service, mention = view.service, belief.mentions.get(slot.name)
    intent, before = (service.intent_named.get(name or "") for name in (intent_name, belief.intent))
    acts = [
        action.act
        for turn in view.replied_to
        for owner, action in turn.actions
        if action.is_on_slot and action.slot == slot.name and str(owner) == str(service)
    ]
    return [
        *_acts("slot", acts),
        *_acts("named", [mention.act] if mention and mention.act else []),
        *_true(
            no_intent=intent is None,
            new_intent=intent_name != belief.intent,
            transactional=intent and intent.is_transactional,
            required=intent and slot.name in intent.required_slots,
            optional=intent and (slot.name in intent.optional_slots or not service.listed),
            was_listed=before and slot.name in (*before.required_slots, *before.optional_slots),
            named_now=mention and view.is_recent(mention),
            named_earlier=mention and not view.is_recent(mention),
            named_same=mention and mention.value == belief.values.get(slot.name),
            in_reply=slot.is_categorical and _says(view.said[view.turn], slot.possible_values),
        ),
    ]


def of_value(view: View, value: str) -> list[str]:
    """A possible value: whether it stands in the text as it is, or spelt out."""
    return _true(
        value=True,
        in_reply=_says(view.said[view.turn], [value]),
        in_text=any(_says(turn, [value]) for turn in view.replied_to),
    )


def of_candidate(view: View, candidate: Candidate, slot: Slot) -> list[str]:
    """Another service's value, as an option for `slot`."""
    of_slot, *others = (set(words(s.name).split()) - _VAGUE for s in (slot, *candidate.sources))
    return _true(
        held_elsewhere=candidate.is_held,
        named_elsewhere=not candidate.is_held,
        latest_service=candidate.is_latest,
        categorical=slot.is_categorical,
        same_name=of_slot and of_slot in others,
        shared_word=any(of_slot & other for other in others),
        already_here=candidate.value in view.belief.values.values(),
    )


def _says(turn: Utterance, values: Sequence[str]) -> bool:
    return bool(occurrence(turn.text, [*values, *(_NUMBERS.get(value, "") for value in values)]))


def _acts(place: str, acts: Iterable[str]) -> list[str]:
    return [f"{place} {act if act in _ACTS else 'OTHER'}" for act in acts]


def _true(**facts: object) -> list[str]:
    return [name for name, fact in facts.items() if fact]
