"""A schema's parts as text for the encoder. Each starts with a mark of its kind."""

import re
from functools import lru_cache

from components.dialogue.layout import Group, Item
from components.dialogue.schema import NO_INTENT, Service, Slot

SERVICE = "service"

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def service_group(service: Service) -> Group:
    """The part of a prompt that describes the service."""
    return [Item(SERVICE, f"# {service.description.strip() or words(service.service_name)}")]


def intent_group(service: Service) -> Group:
    """The part of a prompt that lists the intents, NONE first."""
    texts = {NO_INTENT: "none"} | {
        i.name: _described(i.name, i.description) for i in service.intents
    }
    return [Item(of_intent(name), f"? {text}") for name, text in texts.items()]


def slot_group(service: Service, slot: Slot) -> Group:
    """A slot, and the values that it can take."""
    values = slot.possible_values if slot.is_categorical and service.can_hold(slot.name) else ()
    heading = Item(of_slot(slot), f"; {_described(slot.name, slot.description)}")
    return [heading, *(Item(of_value(slot, value), f"/ {value}") for value in values)]


def of_intent(name: str) -> tuple[str, ...]:
    """The name of an intent's Item."""
    return "intent", name


def of_slot(slot: Slot) -> tuple[str, ...]:
    """The name of a slot's Item."""
    return "slot", slot.name


def of_value(slot: Slot, value: str) -> tuple[str, ...]:
    """The name of a possible value's Item."""
    return "value", slot.name, value


def words(name: str) -> str:
    """`FindBus` and `find_bus` -> "find bus"."""
    return " ".join(_WORD.findall(_HUMP.sub(" ", name))).lower()


@lru_cache(2**12)
def _described(name: str, description: str) -> str:
    """The description, after those words of the name that it lacks."""
    said = set(_WORD.findall(description.lower()))
    added = " ".join(word for word in words(name).split() if word not in said)
    return ": ".join(filter(None, (added, description.strip())))
