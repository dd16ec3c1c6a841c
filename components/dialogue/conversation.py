"""What a tracker remembers from turn to turn."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from components.dialogue.dialogues import SYSTEM, USER, State, States, Utterance
from components.dialogue.schema import NO_INTENT, Service, Slot


class Mention(NamedTuple):
    """A value that the system named at `turn`. `act` is empty if it was read from the text."""

    value: str
    act: str
    turn: int


@dataclass(frozen=True, slots=True)
class Belief:
    """One service's state, and the values that the system named and the user has not taken up.

    `intent` is None until the user has spoken to the service.
    """

    service: Service
    intent: str | None = None
    requested: Sequence[str] = ()
    values: Mapping[str, str] = field(default_factory=dict)
    mentions: Mapping[str, Mention] = field(default_factory=dict)

    def hearing(self, mentions: Mapping[str, Mention]) -> "Belief":
        """After the system named some values."""
        return replace(self, mentions={**self.mentions, **mentions}) if mentions else self

    def changed(
        self, intent: str, requested: Sequence[str], changes: Mapping[str, str]
    ) -> "Belief":
        """After a turn of the user."""
        values = {**self.values, **changes}
        mentions = {
            slot: mention
            for slot, mention in self.mentions.items()
            if slot not in changes and mention.value != values.get(slot)
        }
        return Belief(self.service, intent, requested, values, mentions)

    def state(self) -> State:
        """The belief as a state in SGD's format."""
        return State(
            active_intent=self.intent or NO_INTENT,
            requested_slots=list(self.requested),
            slot_values={slot: [self.values[slot]] for slot in sorted(self.values)},
        )


class View(NamedTuple):
    """All that a tracker may know when it updates one service at the user turn `said[turn]`.

    Attributes:
        others: The other services so far, the latest first.
        slots: Those to decide on. In training that may be a sample.
    """

    belief: Belief
    others: Sequence[Belief]
    said: Sequence[Utterance]
    turn: int
    slots: Sequence[Slot]

    @property
    def service(self) -> Service:
        """The service in play."""
        return self.belief.service

    @property
    def replied_to(self) -> Sequence[Utterance]:
        """What the system said since the user's turn before."""
        first = self.turn
        while first and self.said[first - 1].speaker == SYSTEM:
            first -= 1
        return self.said[first : self.turn]

    @property
    def is_text_only(self) -> bool:
        """Whether the system just spoke, and its actions are unknown."""
        return bool(self.replied_to) and not any(turn.actions for turn in self.replied_to)

    @property
    def is_return(self) -> bool:
        """Whether the user comes back to the service from another."""
        before = self.turn - len(self.replied_to) - 1
        in_play = map(str, self.said[before].services) if before >= 0 else ()
        return self.belief.intent is not None and str(self.service) not in in_play

    def history(self, length: int) -> Sequence[Utterance]:
        """The last utterances, up to the user's."""
        return self.said[max(0, self.turn + 1 - length) : self.turn + 1]

    def is_recent(self, mention: Mention) -> bool:
        """Whether the user is replying to `mention`."""
        return mention.turn >= self.turn - len(self.replied_to)


class Conversation:
    """One dialogue so far. After each turn of the user, pass the new beliefs to `believe`."""

    def __init__(self) -> None:
        self.said: list[Utterance] = []
        self.beliefs: dict[str, Belief] = {}
        self.states: States = []

    def hear(self, utterances: Iterable[Utterance]) -> list[View]:
        """Take in some turns. If the user's is the last, gives a View of each service in play."""
        for utterance in utterances:
            for service, action in utterance.actions:
                if action.value:
                    mention = Mention(action.value, action.act, len(self.said))
                    self._keep(self._belief(service).hearing({action.slot: mention}))
            self.said.append(utterance)
        last = self.said[-1]
        return [self._view(service) for service in last.services if last.speaker == USER]

    def believe(self, beliefs: Sequence[Belief]) -> None:
        """Finish a turn of the user. Its frames' order in a file makes no difference."""
        self.states.append({str(belief.service): belief.state() for belief in beliefs})
        # A service that is new in this turn is the later one.
        for belief in sorted(
            beliefs, key=lambda b: (str(b.service) not in self.beliefs, str(b.service))
        ):
            self._keep(belief)

    def _view(self, service: Service) -> View:
        others = [b for name, b in reversed(self.beliefs.items()) if name != service.service_name]
        return View(self._belief(service), others, self.said, len(self.said) - 1, service.slots)

    def _belief(self, service: Service) -> Belief:
        return self.beliefs.get(service.service_name) or Belief(service)

    def _keep(self, belief: Belief) -> None:
        self.beliefs.pop(belief.service.service_name, None)
        self.beliefs[belief.service.service_name] = belief


def exchanges(said: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    """Each turn of the user, with the system's turns ahead of it."""
    first = 0
    for number, utterance in enumerate(said, 1):
        if utterance.speaker == USER:
            yield said[first:number]
            first = number
