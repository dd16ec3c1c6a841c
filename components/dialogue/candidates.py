"""Values that a slot may take over from another service."""

from typing import NamedTuple

from components.dialogue import prompts
from components.dialogue.conversation import View
from components.dialogue.layout import Item
from components.dialogue.schema import DONTCARE, Slot

MAX_SERVICES = 4
_WORDS_SHOWN = 3


class Candidate(NamedTuple):
    """A value of `source`, a slot of another service.

    Attributes:
        is_held: Whether it is in that service's state, and not just named by the system.
        is_latest: Whether that service is the last one before this.
    """

    value: str
    source: Slot
    is_held: bool
    is_latest: bool

    def fits(self, slot: Slot) -> bool:
        """Whether `slot` could take it."""
        if slot.is_categorical:
            return self.value in slot.possible_values
        return not self.source.is_categorical

    def item(self) -> Item:
        """A value's first words show its kind. It is copied whole."""
        opening = " ".join(self.value.split()[:_WORDS_SHOWN])
        return Item(("candidate", self.value), f"+ {prompts.words(self.source.name)} = {opening}")


def candidates(view: View) -> list[Candidate]:
    """Each distinct value that fits some slot, from the latest service first."""
    slots = [slot for slot in view.slots if view.service.can_hold(slot.name)]
    found: dict[str, Candidate] = {}
    for age, belief in enumerate(view.others[:MAX_SERVICES]):
        named = {slot: mention.value for slot, mention in belief.mentions.items()}
        for values in (belief.values, named):
            for name in sorted(values):
                source = belief.service.slot_named[name]
                candidate = Candidate(values[name], source, values is not named, age == 0)
                if candidate.value != DONTCARE and any(map(candidate.fits, slots)):
                    found.setdefault(candidate.value, candidate)
    return list(found.values())
