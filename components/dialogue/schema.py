"""What a service offers: its slots and intents, with their descriptions."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, TypeAdapter
from pydantic.dataclasses import dataclass

from components.dialogue.parsing import Name, Texts, as_list, known, parse, require_distinct
from components.text.formats.json_files import json_entries
from pipeline.errors import UserError, choices

DONTCARE = "dontcare"
NO_INTENT = "NONE"

# SGD maps each optional slot to its default, which is no part of a state.
_SlotNames = Annotated[Texts, BeforeValidator(lambda v: list(v) if isinstance(v, dict) else v)]


@dataclass(frozen=True)
class Slot:
    """A categorical slot holds one of `possible_values`, any other a piece of the dialogue."""

    name: Name
    description: str
    is_categorical: bool
    possible_values: Texts = ()

    def __post_init__(self) -> None:
        if self.is_categorical and not self.possible_values:
            raise UserError(f"'{self.name}' is categorical. List its possible_values.")

    def spelling(self, value: str) -> str:
        """`value` as the schema spells it, if it differs from one there only in letter case."""
        fixed = (*self.possible_values, DONTCARE) if self.is_categorical else (DONTCARE,)
        if value in fixed:
            return value
        return next((v for v in fixed if v.casefold() == value.strip().casefold()), value)


@dataclass(frozen=True)
class Intent:
    """Something that a user may want of a service."""

    name: Name
    description: str
    is_transactional: bool = False
    required_slots: _SlotNames = ()
    optional_slots: _SlotNames = ()


@dataclass(frozen=True)
class Service:
    """One entry of a `schema.json`."""

    service_name: Name
    slots: tuple[Slot, ...]
    intents: tuple[Intent, ...]
    description: str = ""

    def __post_init__(self) -> None:
        require_distinct((slot.name for slot in self.slots), "slots called")
        require_distinct((intent.name for intent in self.intents), "intents called")
        for intent in self.intents:
            if intent.name.upper() == NO_INTENT:
                raise UserError(f"the intent {NO_INTENT} is always there. Remove it.")
            for name in (*intent.required_slots, *intent.optional_slots):
                if name not in self.slot_named:
                    remedy = choices(name, self.slot_named)
                    raise UserError(f"the intent {intent.name} lists no slot '{name}'. {remedy}")

    @cached_property
    def slot_named(self) -> dict[str, Slot]:
        """The slots by name."""
        return {slot.name: slot for slot in self.slots}

    @cached_property
    def intent_named(self) -> dict[str, Intent]:
        """The intents by name."""
        return {intent.name: intent for intent in self.intents}

    @cached_property
    def listed(self) -> frozenset[str]:
        """The slots that some intent requires or allows."""
        return frozenset(n for i in self.intents for n in (*i.required_slots, *i.optional_slots))

    def can_hold(self, slot: str) -> bool:
        """Other slots, such as a price, can only be asked for. If no intent lists any, all can."""
        return slot in self.listed or not self.listed

    def slot(self, name: str) -> Slot:
        """The slot called `name`."""
        found = self.slot_named.get(name)
        return found or self.slot_named[known(name, self.slot_named, f"{self} has no slot")]

    def intent_name(self, name: str) -> str:
        """`name` as the schema spells it."""
        return known(name, [*self.intent_named, NO_INTENT], f"{self} has no intent")

    def __str__(self) -> str:
        return self.service_name


def _distinct(services: tuple[Service, ...]) -> tuple[Service, ...]:
    require_distinct(map(str, services), "services called")
    return services


Schema = Annotated[tuple[Service, ...], BeforeValidator(as_list), AfterValidator(_distinct)]

_SERVICE = TypeAdapter(Service)


def parse_schema(entries: Iterable[Any], place: str) -> Schema:
    """The services that some JSON values describe."""
    services = []
    for number, entry in enumerate(entries):
        name = entry.get("service_name", number) if isinstance(entry, dict) else number
        services.append(parse(_SERVICE, entry, f"{place}, service {name}"))
    if not services:
        raise UserError(f"{place} describes no service. Add one.")
    try:
        return _distinct(tuple(services))
    except UserError as error:
        raise UserError(f"{place}: {error}") from error


def read_schema(path: Path, encoding: str | None = None) -> Schema:
    """The services of a `schema.json`."""
    return parse_schema(json_entries(path, encoding), str(path))


def service_named(schema: Schema, name: str) -> Service:
    """The service called `name`."""
    services = {service.service_name: service for service in schema}
    return services[known(name, services, "the schema has no service")]
