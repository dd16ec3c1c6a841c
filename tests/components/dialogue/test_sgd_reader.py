import gzip
import json
from pathlib import Path

import pytest

from components.dialogue.gold import UNLISTED_SLOT
from components.dialogue.sgd_reader import SgdReader
from pipeline import UserError
from tests.support import dialogues


def edited(tree, path, value):
    """A copy with the entry at a dotted path replaced, or for `...` removed."""
    tree = node = json.loads(json.dumps(tree))
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        node = node[key]
    if value is ...:
        del node[last]
    else:
        node[last] = value
    return tree


@pytest.mark.parametrize(
    ("path", "value", "told"),
    [
        ("2.utterance", ..., "utterance: missing"),
        ("2.speaker", "BOT", "'USER' or 'SYSTEM'"),
        ("2", "hello", "expected a JSON object"),
        ("2.frames", [], "names no service"),
        ("2.frames", [{"service": "Cafe_1"}] * 2, "2 frames for 'Cafe_1'"),
        ("2.frames.0.service", "Cafe_2", "Did you mean 'Cafe_1'"),
        ("2.frames.0.state", ..., "has no state"),
        ("2.frames.0.state.requested_slots", ["wifi"], "has no slot 'wifi'"),
        ("2.frames.0.state.slot_values.c", [], "at least 1 item"),
        ("2.frames.0.state.slot_values.C", "Bergen", "2 entries for the slot 'c'"),
        ("3.frames.0.actions.0.slot", "wifi", "has no slot 'wifi'"),
        ("3.actions", [{"act": "OFFER"}], "belong in a frame"),
        ("3.frames.0.actions.0.act", ..., "action 0, act: missing"),
    ],
)
def test_a_malformed_dialogue_names_its_file_id_and_turn(path, value, told):
    broken = edited(dialogues.dialogue(7), f"turns.{path}", value)
    with pytest.raises(UserError) as error:
        dialogues.columns(dialogues.folder("d", [dialogues.dialogue(0), broken]))
    assert f"dialogues_001.json, dialogue 1_7, turn {path[0]}" in str(error.value)
    assert told in str(error.value)


@pytest.mark.parametrize(
    ("path", "value", "told"),
    [
        ("0.slots.1.description", ..., "service Cafe_1, slot 1, description: missing"),
        ("0.slots.2.possible_values", [], "'s' is categorical"),
        ("0.slots.1.name", "c", "2 slots called 'c'"),
        ("0.intents.0.required_slots", ["town"], "lists no slot 'town'"),
        ("0.intents.0.name", "None", "always there"),
        ("1.service_name", "Cafe_1", "2 services called 'Cafe_1'"),
        ("1", 3, "service 1: expected a JSON object"),
    ],
)
def test_a_malformed_schema_is_named(path, value, told):
    folder = dialogues.folder("d", [dialogues.dialogue(0)], edited(dialogues.SCHEMA, path, value))
    with pytest.raises(UserError, match=r"schema\.json") as error:
        dialogues.columns(folder)
    assert told in str(error.value)


def test_a_folder_that_is_not_one_set_is_refused():
    entry = dialogues.dialogue(0)
    cases = {
        "has that id too": dialogues.folder("twice", [entry, entry]),
        "while other dialogues": dialogues.folder(
            "mixed", [entry, *dialogues.without_labels([dialogues.dialogue(1)])]
        ),
        "Name the folder that holds it": "twice/dialogues_001.json",
        "one of its folders: mixed, twice": ".",
    }
    for told, path in cases.items():
        with pytest.raises(UserError, match=told):
            dialogues.columns(path)
    (dialogues.folder("cut", [entry]) / "dialogues_002.json").touch()
    with pytest.raises(UserError, match=r"dialogues_002\.json is empty"):
        dialogues.columns("cut")


def test_files_as_people_write_them_give_the_clean_result():
    clean = dialogues.sample(2, 0)
    *_, expected = dialogues.columns(dialogues.folder("clean", clean))
    typed = json.loads(json.dumps(clean))
    for turn in (turn for entry in typed for turn in entry["turns"]):
        turn["speaker"] = turn["speaker"].title()
        [frame] = turn["frames"]
        frame["service"] = frame["service"].lower()
        if state := frame.get("state"):
            state["active_intent"] = state["active_intent"].lower()
            state["slot_values"] = {
                name.upper(): int(value) if value.isdigit() else value.replace("dontc", "DontC")
                for name, [value] in state["slot_values"].items()
            }
    Path("own").mkdir()
    Path("own/Schema.JSON").write_text(json.dumps(dialogues.SCHEMA), encoding="utf-16")
    Path("own/a.json").write_text(json.dumps(typed[0]), encoding="utf-8-sig")
    Path("own/b.jsonl.gz").write_bytes(gzip.compress(f"\r\n{json.dumps(typed[1])}\r\n".encode()))
    Path("own/._a.json").write_bytes(b"\0\5")
    assert dialogues.columns("own")[2] == expected


def test_the_dialogue_column_holds_no_label():
    labelled = dialogues.sample(3, 0)
    _, column, golds = dialogues.columns(dialogues.folder("a", labelled))
    _, bare, none = dialogues.columns(dialogues.folder("b", dialogues.without_labels(labelled)))
    assert (bare, none) == (column, [None] * 3)
    assert golds[0][-1]["Taxi_1"]["active_intent"] == "R"
    _, text_only, _ = dialogues.columns("a", system_actions=False)
    assert [any(turn.has_actions for turn in c[0].turns) for c in (column, text_only)] == [1, 0]


def test_a_group_is_the_text_and_a_slot_that_cannot_be_filled_is_noted():
    odd = edited(dialogues.dialogue(0), "turns.0.frames.0.state.slot_values.p", ["$"])
    entries = [odd, dialogues.dialogue(0) | {"dialogue_id": "copy"}, dialogues.dialogue(1)]
    first, same, other = SgdReader().read(dialogues.folder("d", entries))
    assert first.group == same.group != other.group
    assert (first.notes, same.notes) == ([UNLISTED_SLOT], [])


@pytest.mark.parametrize(
    ("path", "value", "note"),
    [
        ("active_intent", "Fly", "an intent that the schema lacks"),
        ("slot_values.s", ["9"], "a value that the schema lacks"),
    ],
)
def test_multiwozs_layout_is_read_and_what_its_schema_lacks_is_counted(path, value, note):
    odd = edited(dialogues.dialogue(0), f"turns.2.frames.0.state.{path}", value)
    folder = dialogues.folder("dev", [odd, dialogues.dialogue(1)])
    (folder / "schema.json").rename("schema.json")
    first, second = SgdReader().read(folder.resolve())
    assert (note in "".join(first.notes), second.notes) == (True, [])
