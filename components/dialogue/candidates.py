"""Values that a slot may take over from another service."""

from typing import NamedTuple

from components.dialogue import prompts
from components.dialogue.conversation import View
from components.dialogue.layout import Item
from components.dialogue.schema import DONTCARE, Slot

MAX_SERVICES = 4
_WORDS_SHOWN = 3


class Candidate(NamedTuple):
    """A value of other services, from their slots `sources`, the latest first.

    Attributes:
        is_held: Whether it is in the first source's state, and not just named by the system.
        is_latest: Whether that service is the last one before this.
    """

    value: str
    sources: list[Slot]
    is_held: bool
    is_latest: bool

    def fits(self, slot: Slot) -> bool:
        """Whether `slot` could take it."""
        if slot.is_categorical:
            return self.value in slot.possible_values
        return not all(source.is_categorical for source in self.sources)

    def item(self) -> Item:
        """A value's first words show its kind. It is copied whole."""
        opening = " ".join(self.value.split()[:_WORDS_SHOWN])
        return Item(
            ("candidate", self.value), f"+ {prompts.words(self.sources[0].name)} = {opening}"
        )


def candidates(view: View) -> list[Candidate]:
    """Each distinct value that fits some slot, from the latest service first."""
    slots = [slot for slot in view.slots if view.service.can_hold(slot.name)]
    found: dict[str, Candidate] = {}
    for age, belief in enumerate(view.others[:MAX_SERVICES]):
        named = {slot: mention.value for slot, mention in belief.mentions.items()}
        for values in (belief.values, named):
            for name, value in sorted(values.items()):
                new = Candidate(value, [], is_held=values is not named, is_latest=age == 0)
                found.setdefault(value, new).sources.append(belief.service.slot_named[name])
    found.pop(DONTCARE, None)
    return [candidate for candidate in found.values() if any(map(candidate.fits, slots))]
