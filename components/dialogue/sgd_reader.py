"""The reader for folders in the format of Schema-Guided Dialogue."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from components.dialogue.dialogues import USER, Dialogue, States, Turn, at, utterances
from components.dialogue.gold import mismatches, read_states
from components.dialogue.matching import slot_scores
from components.dialogue.parsing import parse
from components.dialogue.schema import Schema, read_schema, service_named
from components.text.formats.files import TextEncoding, TextFileReader
from components.text.formats.json_files import json_entries
from pipeline.contracts import Columns, Finding, Record, to_json
from pipeline.contracts.folders import data_files
from pipeline.errors import UserError

_DATA_FILE = re.compile(r"(?!\.)(.*)\.jsonl?(\.gz)?", re.IGNORECASE)
_MULTIWOZ_ACTS = "dialog_acts.json"
_DIALOGUE = TypeAdapter(Dialogue)


class SgdReader(TextFileReader):
    """A folder with a `schema.json` and any number of JSON or JSON Lines files of dialogues.

    The schema may lie one folder up, as in MultiWOZ 2.2.

    An example is a whole dialogue. Its states are the column `gold_states`, which is None if the
    folder has none. `dialogue` holds the utterances, the services in play and the system's actions.

    Args:
        system_actions: False leaves the system's actions out, so a tracker has only the text.
    """

    columns = ("schema", "dialogue", "gold_states")

    def __init__(self, system_actions: bool = True, encoding: TextEncoding | None = None) -> None:
        super().__init__(encoding)
        self.system_actions = system_actions

    def read(self, path: Path) -> Iterator[Record]:
        schema_file, files = _files(path)
        schema = read_schema(schema_file, self.encoding)
        file_of: dict[str, Path] = {}
        first_place: dict[bool, str] = {}
        for file in files:
            for number, entry in enumerate(json_entries(file, self.encoding)):
                name = entry.get("dialogue_id") if isinstance(entry, dict) else None
                name = f"{file.name}#{number}" if name in (None, "") else str(name)
                place = f"{file}, dialogue {name}"
                if name in file_of:
                    raise UserError(f"{place}: {file_of[name].name} has that id too. Change one.")
                file_of[name] = file
                record = self._record(name, schema, entry, place)
                first_place.setdefault(record.values["gold_states"] is not None, place)
                if len(first_place) > 1:
                    raise UserError(
                        f"{first_place[False]}, turn 0: it has no state, while other dialogues "
                        "do. Label it, or move it to a folder of its own."
                    )
                yield record

    def _record(self, name: str, schema: Schema, entry: Any, place: str) -> Record:
        dialogue = parse(_DIALOGUE, entry, place)
        with at(place):
            said = utterances(schema, dialogue)
            states = read_states(entry["turns"], said)
        turns = dialogue.turns
        if not self.system_actions:
            turns = tuple(turn.without_actions() for turn in turns)
        in_play = {str(service): service for turn in said for service in turn.services}
        services = dialogue.services or tuple(in_play)
        notes = [
            note
            for turn in states or ()
            for service, state in turn.items()
            for note in mismatches(in_play[service], state)
        ]
        values = (
            schema,
            replace(dialogue, turns=turns, dialogue_id=name, services=services),
            states,
        )
        columns = dict(zip(self.columns, values, strict=True))
        text = "\n".join(turn.utterance for turn in turns)
        return Record(name, _group(turns), columns, list(dict.fromkeys(notes)), text=text)

    def audit(self, records: Sequence[Record]) -> Iterator[Finding]:
        """The size of the set, and dialogues that occur twice."""
        dialogues: list[Dialogue] = [record.values["dialogue"] for record in records]
        user_turns = sum(turn.speaker == USER for d in dialogues for turn in d.turns)
        services = sorted({service for dialogue in dialogues for service in dialogue.services})
        yield Finding(f"{user_turns:,} user turns with {', '.join(services)}")
        copies = Counter(record.group for record in records)
        yield Finding(
            "same text as another", [n for n, r in enumerate(records) if copies[r.group] > 1]
        )
        bare = [n for n, d in enumerate(dialogues) if not any(t.has_actions for t in d.turns)]
        yield Finding("without the system's actions", bare)

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str]:
        """The dialogue, with each wrong slot and intent at the turn where it goes wrong."""
        golds, predictions = record.values["gold_states"], outputs.get("states")
        errors = _new_errors(record.values["schema"], golds or [], predictions or [])
        lines = []
        for turn in record.values["dialogue"].turns:
            lines.append(f"{turn.speaker.lower()}: {turn.utterance}")
            if turn.speaker == USER:
                lines += [f"    ✗ {error}" for error in next(errors, [])]
        return {"dialogue": "\n".join(lines)}

    def write_predictions(self, stem: Path, records: Sequence[Record], outputs: Columns) -> Path:
        """The dialogues with the output `states` in their frames, as SGD's scorer reads them."""
        if "states" not in outputs:
            return super().write_predictions(stem, records, outputs)
        dialogues = [record.values["dialogue"] for record in records]
        lines = map(to_json, map(_official, dialogues, outputs["states"]))
        path = stem.with_name(f"{stem.name}.json")
        path.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
        return path


def _files(folder: Path) -> tuple[Path, list[Path]]:
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. Name the folder that holds it and its schema.json.")
    files = [file for file in data_files(folder) if file.parent == folder]
    files = [file for file in files if _DATA_FILE.fullmatch(file.name)]
    schemas = list(filter(_is_schema, files))
    below = [*folder.glob("*/schema.json"), *folder.glob("*/dialogues_*.json*")]
    inner = sorted({file.parent.name for file in below})
    dialogues = [file for file in files if file not in schemas and file.name != _MULTIWOZ_ACTS]
    if inner and not (schemas and dialogues):
        raise UserError(
            f"{folder} holds no dialogues. Name one of its folders: {', '.join(inner)}."
        )
    schemas = schemas or list(filter(_is_schema, sorted(folder.parent.iterdir())))
    if len(schemas) != 1:
        raise UserError(f"{folder} holds {len(schemas) or 'no'} schema.json. It needs one.")
    if not dialogues:
        raise UserError(f"{folder} holds no dialogues. Put them beside the schema, as *.json.")
    return schemas[0], dialogues


def _is_schema(file: Path) -> bool:
    found = _DATA_FILE.fullmatch(file.name)
    return found is not None and found[1].lower() == "schema"


def _group(turns: Sequence[Turn]) -> str:
    """By text, since SGD's ids repeat across its splits."""
    text = "\n".join("".join(turn.utterance.casefold().split()) for turn in turns)
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]


def _official(dialogue: Dialogue, states: States) -> dict[str, Any]:
    entry, remaining = asdict(dialogue), iter(states)
    for turn in entry["turns"]:
        if turn["speaker"] == USER:
            turn["frames"] = [
                {"service": s, "state": state} for s, state in next(remaining).items()
            ]
    return entry


def _new_errors(schema: Schema, golds: States, predictions: States) -> Iterator[list[str]]:
    told: dict[str, list[str]] = {}
    for gold_turn, predicted_turn in zip(golds, predictions, strict=False):
        new = []
        for name, gold in gold_turn.items():
            predicted = predicted_turn[name]
            scores = slot_scores(service_named(schema, name), gold, predicted, fuzzy=True)
            wrong = [
                (
                    slot.name,
                    *(" | ".join(s["slot_values"].get(slot.name, "-")) for s in (predicted, gold)),
                )
                for slot, score in scores
                if score < 1
            ]
            if predicted["active_intent"] != gold["active_intent"]:
                wrong.append(("intent", predicted["active_intent"], gold["active_intent"]))
            errors = [f"{name} {what}: {ours} (gold: {right})" for what, ours, right in wrong]
            new += [error for error in errors if error not in told.get(name, ())]
            told[name] = errors
        yield new
