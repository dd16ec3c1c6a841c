"""The gold states of a dialogue, checked against the schema."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter
from pydantic.dataclasses import dataclass

from components.dialogue.dialogues import USER, State, States, Utterance, at
from components.dialogue.parsing import Name, Texts, as_list, parse, require_distinct
from components.dialogue.schema import DONTCARE, Service, Slot
from pipeline.errors import UserError, choices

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
    if not any(frame.get("state") for own in frames.values() for frame in own):
        return None
    states = []
    for number, own in frames.items():
        with at(f"turn {number}"):
            pairs = zip(said[number].services, own, strict=True)
            states.append({str(s): _state(s, frame.get("state")) for s, frame in pairs})
    return states


def _state(service: Service, entry: Any) -> State:
    if not entry:
        raise UserError(f"the frame of {service} has no state, while others do. Add it.")
    written = parse(_WRITTEN, entry, f"the state of {service}")
    slots = [service.slot(name) for name in written.slot_values]
    values = {
        s.name: _values(s, v) for s, v in zip(slots, written.slot_values.values(), strict=True)
    }
    if len(values) < len(slots):
        require_distinct((slot.name for slot in slots), "entries for the slot")
    return State(
        active_intent=service.intent_name(written.active_intent),
        requested_slots=[service.slot(name).name for name in written.requested_slots],
        slot_values=values,
    )


def _values(slot: Slot, written: Sequence[str]) -> list[str]:
    values = [slot.spelling(value) for value in written]
    if slot.is_categorical and len(values) > 1:
        raise UserError(f"{slot.name} is categorical, and has {len(values)} values. Keep one.")
    if slot.is_categorical and values[0] not in (*slot.possible_values, DONTCARE):
        remedy = choices(values[0], slot.possible_values)
        raise UserError(f"'{values[0]}' is not a possible value of {slot.name}. {remedy}")
    return values
