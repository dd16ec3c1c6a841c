"""Dialogues as a tracker may know them, and states.

These types have no field for a state, a span or a user's action, so no label can pass through.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from pydantic import AliasChoices, BeforeValidator, Field, model_validator
from pydantic.dataclasses import dataclass

from components.dialogue.parsing import Name, Text, Texts, as_list, require_distinct
from components.dialogue.schema import Schema, Service, service_named
from pipeline.errors import UserError

USER, SYSTEM = "USER", "SYSTEM"

_upper = BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value)


class State(TypedDict):
    """One service at one user turn, in SGD's format. A value is a list of equivalent wordings."""

    active_intent: str
    requested_slots: list[str]
    slot_values: dict[str, list[str]]


States = list[dict[str, State]]
"""For each user turn of a dialogue, the state of each service in play."""


@dataclass(frozen=True, slots=True)
class Action:
    """Something that the system did, such as to OFFER a value for a slot."""

    act: Annotated[Name, _upper]
    slot: Annotated[str, BeforeValidator(lambda value: value or "")] = ""
    values: Annotated[Texts, Field(validation_alias=AliasChoices("values", "value"))] = ()

    @property
    def is_on_slot(self) -> bool:
        """SGD also files intents and counts of results under `slot`."""
        return bool(self.slot) and not self.act.endswith(("_INTENT", "_COUNT"))

    @property
    def value(self) -> str | None:
        """The one value that it gives its slot. Of several, the user will have to name one."""
        return self.values[0] if self.is_on_slot and len(self.values) == 1 else None

    @property
    def lacks_values(self) -> bool:
        """Some logs keep an act's kind, and leave its value to the text."""
        return self.act in ("OFFER", "CONFIRM", "INFORM") and not (self.slot and any(self.values))


@dataclass(frozen=True, slots=True)
class Frame:
    """A service in play at a turn. Without `actions`, only the text tells what the system did."""

    service: Name
    actions: Annotated[tuple[Action, ...], BeforeValidator(as_list)] = ()


@dataclass(frozen=True, slots=True)
class Turn:
    """One utterance."""

    speaker: Annotated[Literal["USER", "SYSTEM"], _upper]
    utterance: Text
    frames: Annotated[tuple[Frame, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_labels(cls, turn: Any) -> Any:
        if not isinstance(turn, dict):
            return turn
        if str(turn.get("speaker")).strip().upper() != USER:
            if turn.get("actions"):
                raise UserError('actions belong in a frame: "frames": [{"service", "actions"}].')
            return turn
        frames = as_list(turn.get("frames"))
        if isinstance(frames, list | tuple):
            frames = [f | {"actions": ()} if isinstance(f, dict) else f for f in frames]
        return turn | {"frames": frames}

    @property
    def has_actions(self) -> bool:
        """Whether it says what the system did."""
        return any(frame.actions for frame in self.frames)

    def without_actions(self) -> "Turn":
        """The turn as someone has it who logs only text."""
        if not self.has_actions:
            return self
        return Turn(self.speaker, self.utterance, tuple(Frame(f.service) for f in self.frames))


@dataclass(frozen=True, slots=True)
class Dialogue:
    """A dialogue in SGD's format. With one service, its turns need no frames."""

    turns: Annotated[tuple[Turn, ...], Field(min_length=1)]
    dialogue_id: Text = ""
    services: Texts = ()


class Utterance(NamedTuple):
    """A turn that was checked against a schema, and spelt as the schema is."""

    speaker: str
    text: str
    services: Sequence[Service]
    actions: Sequence[tuple[Service, Action]]


def utterances(schema: Schema, dialogue: Dialogue) -> list[Utterance]:
    """The turns of `dialogue`, each with the services in play."""
    checked = []
    default = dialogue.services or [service.service_name for service in schema]
    for number, turn in enumerate(dialogue.turns):
        with at(f"turn {number}"):
            checked.append(utterance(schema, turn, default))
    return checked


def utterance(schema: Schema, turn: Turn, default: Sequence[str]) -> Utterance:
    """One turn. Without frames, a user speaks to the `default` service, if that is just one."""
    names = [frame.service for frame in turn.frames]
    if turn.speaker == USER and not names:
        if len(default) != 1:
            raise UserError('it names no service. Add "frames": [{"service": ...}].')
        names = list(default)
    services = [service_named(schema, name) for name in names]
    if len(services) > 1:
        require_distinct(map(str, services), "frames for")
    actions = [
        (service, _spelt(action, service))
        for frame, service in zip(turn.frames, services, strict=False)
        for action in (frame.actions if turn.speaker == SYSTEM else ())
    ]
    if any(action.lacks_values for _, action in actions):
        actions = []
    return Utterance(turn.speaker, turn.utterance, services, actions)


def _spelt(action: Action, service: Service) -> Action:
    if action.act == "OFFER_INTENT":
        slot, values = action.slot, tuple(map(service.intent_name, action.values))
    elif action.is_on_slot:
        found = service.slot(action.slot)
        slot, values = found.name, tuple(map(found.spelling, action.values))
    else:
        return action
    is_same = (slot, values) == (action.slot, action.values)
    return action if is_same else Action(action.act, slot, values)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` ahead of any UserError."""
    try:
        yield
    except UserError as error:
        joint = ", " if str(error).startswith("turn ") else ": "
        raise UserError(f"{place}{joint}{error}") from error
