"""Tracking a dialogue as it happens."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from components.dialogue.conversation import Belief, Conversation, View
from components.dialogue.dialogues import SYSTEM, USER, State, Turn, utterance
from components.dialogue.parsing import as_list, parse
from components.dialogue.schema import Schema, parse_schema, read_schema, service_named
from pipeline.contracts import Ask
from pipeline.errors import UserError

SchemaSource = str | PathLike[str] | Mapping[str, Any] | Sequence[Any]
Track = Callable[[Sequence[View]], Sequence[Belief]]

_TURN = TypeAdapter(Turn)
_HELP = """Type the user's and the system's turns in turn. An empty line skips one.
/service NAME puts another service in play, /new starts over, and Ctrl-D ends."""


class Session:
    """One dialogue. Each utterance costs the same, however long the dialogue is."""

    def __init__(self, track: Track, schema: SchemaSource, service: str | None = None) -> None:
        self._track, self._schema = track, _load(schema)
        if service is None and len(self._schema) > 1:
            raise UserError(
                f"Name the service in play, one of {', '.join(map(str, self._schema))}."
            )
        self.service = service or str(self._schema[0])
        self.reset()

    @property
    def service(self) -> str:
        """The service in play. Set it to go on with another."""
        return str(self._service)

    @service.setter
    def service(self, name: str) -> None:
        self._service = service_named(self._schema, name)

    @property
    def state(self) -> State:
        """The state of the service in play."""
        return self.states.get(self.service) or Belief(self._service).state()

    @property
    def states(self) -> dict[str, State]:
        """The state of each service that the user has spoken to."""
        beliefs = self._conversation.beliefs
        return {name: belief.state() for name, belief in beliefs.items() if belief.intent}

    def user(self, text: str, service: str | Sequence[str] | None = None) -> State:
        """Feed a turn of the user. It may name its services; the last one stays in play."""
        names = list(as_list(service or self.service))
        views = self._hear(USER, text, [{"service": name} for name in names])
        self._conversation.believe(self._track(views))
        self.service = names[-1]
        return self.state

    def system(self, text: str, actions: Sequence[Mapping[str, Any]] = ()) -> State:
        """Feed a turn of the system, with its actions in SGD's format if you have them."""
        self._hear(SYSTEM, text, [{"service": self.service, "actions": actions}])
        return self.state

    def reset(self) -> None:
        """Start a new dialogue."""
        self._conversation = Conversation()

    def _hear(self, speaker: str, text: str, frames: list[Any]) -> list[View]:
        turn = parse(_TURN, {"speaker": speaker, "utterance": text, "frames": frames}, "This turn")
        return self._conversation.hear([utterance(self._schema, turn, [])])


def converse(track: Track, ask: Ask) -> Iterator[State]:
    """Ask for a schema, a service and then utterances. Gives the state after each of the user's."""
    schema = ask("schema file", lambda line: _load(line.strip().strip("'\"")))
    if len(schema) == 1:
        session = Session(track, schema)
    else:
        print(f"Services: {', '.join(map(str, schema))}.")
        session = ask("service", lambda name: Session(track, schema, name.strip()))
    print(_HELP)
    speaker = USER
    while True:
        line = ask(speaker.lower(), lambda line: _unless_command(line.strip(), session))
        if line is None:
            speaker = USER
            continue
        if line and speaker == USER:
            yield session.user(line)
        elif line:
            session.system(line)
        speaker = SYSTEM if speaker == USER else USER


def _unless_command(line: str, session: Session) -> str | None:
    command, _, name = line.partition(" ")
    if command == "/new":
        session.reset()
    elif command == "/service":
        session.service = name.strip()
    elif line.startswith("/"):
        raise UserError(f"There is no command {command}. {_HELP}")
    else:
        return line
    return None


def _load(source: SchemaSource) -> Schema:
    if not isinstance(source, str | PathLike):
        return parse_schema(as_list(source), "The schema")
    path = os.path.expanduser(source)
    if not os.path.isfile(path):
        raise UserError(f"There is no file {path!r:.200}. Name a schema.json.")
    return read_schema(Path(path))
