"""The gold states of a dialogue, checked against the schema."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter
from pydantic.dataclasses import dataclass

from components.dialogue.dialogues import USER, State, States, Utterance, at
from components.dialogue.parsing import Name, Texts, as_list, parse, require_distinct
from components.dialogue.schema import DONTCARE, NO_INTENT, Service
from pipeline.errors import UserError

UNLISTED_SLOT = "a state holds a slot that no intent lists, which a tracker never fills"

_Wordings = Annotated[list[Name], Field(min_length=1), BeforeValidator(as_list)]


@dataclass(frozen=True)
class _Written:
    active_intent: Name
    slot_values: dict[str, _Wordings]
    requested_slots: Texts = ()


_WRITTEN = TypeAdapter(_Written)


def read_states(turns: Sequence[Mapping[str, Any]], said: Sequence[Utterance]) -> States | None:
    """The states in the JSON of some turns, whose checked form is `said`. None if it has none."""
    frames = {
        n: as_list(turns[n].get("frames")) or [{}]
        for n, turn in enumerate(said)
        if turn.speaker == USER
    }
    if not frames:
        raise UserError("it has no turn of the USER. Remove it.")
    if not any(frame.get("state") for of_turn in frames.values() for frame in of_turn):
        return None
    states = []
    for number, of_turn in frames.items():
        with at(f"turn {number}"):
            pairs = zip(said[number].services, of_turn, strict=True)
            states.append({str(s): _state(s, frame.get("state")) for s, frame in pairs})
    return states


def _state(service: Service, entry: Any) -> State:
    if not entry:
        raise UserError(f"the frame of {service} has no state, while others do. Add it.")
    written = parse(_WRITTEN, entry, f"the state of {service}")
    slots = [service.slot(name) for name in written.slot_values]
    pairs = zip(slots, written.slot_values.values(), strict=True)
    values = {slot.name: list(map(slot.spelling, wordings)) for slot, wordings in pairs}
    if len(values) < len(slots):
        require_distinct((slot.name for slot in slots), "entries for the slot")
    return State(
        active_intent=_intent(service, written.active_intent),
        requested_slots=[service.slot(name).name for name in written.requested_slots],
        slot_values=values,
    )


def _intent(service: Service, name: str) -> str:
    try:
        return service.intent_name(name)
    except UserError:  # it is counted by `mismatches`
        return name


def mismatches(service: Service, state: State) -> Iterator[str]:
    """Notes on what a tracker can't predict of a gold state. It is scored all the same."""
    if state["active_intent"] not in (*service.intent_named, NO_INTENT):
        yield "a state has an intent that the schema lacks"
    for name, values in state["slot_values"].items():
        slot = service.slot_named[name]
        if not service.can_hold(name):
            yield UNLISTED_SLOT
        if slot.is_categorical and not set(values) & {*slot.possible_values, DONTCARE}:
            yield "a categorical slot has a value that the schema lacks"
