"""Model-written dialogues in SGD's format, in words that the tiny encoders know."""

import copy
import json
import random
from pathlib import Path

from components.dialogue import heads
from components.dialogue.golomb import Golomb
from components.dialogue.one_pass import OnePassTracker
from components.dialogue.sgd_reader import SgdReader
from components.encoders.transformer.model import Transformer


def slot(name, description, values=()):
    return {
        "name": name,
        "description": description,
        "is_categorical": bool(values),
        "possible_values": list(values),
    }


def intent(name, required, optional=()):
    optional = dict.fromkeys(optional, "dontcare")
    return {
        "name": name,
        "description": name,
        "required_slots": required,
        "optional_slots": optional,
    }


CAFE = {
    "service_name": "Cafe_1",
    "description": "fair",
    "slots": [slot("c", "hosts"), slot("n", "fair"), slot("s", "is", "123"), slot("p", "key")],
    "intents": [intent("F", ["c"]), intent("B", ["c", "n"], ["s"])],
}
TAXI = {
    "service_name": "Taxi_1",
    "description": "now",
    "slots": [slot("d", "the")],
    "intents": [intent("R", ["d"])],
}
SCHEMA = [CAFE, TAXI]


def user(text, service, active, values, requested=()):
    state = {
        "active_intent": active,
        "requested_slots": list(requested),
        "slot_values": {name: [value] for name, value in values.items()},
    }
    said = {name: value for name, value in values.items() if value in text}
    frame = {
        "service": service,
        "state": state,
        "slots": [
            {
                "slot": name,
                "start": text.find(value),
                "exclusive_end": text.find(value) + len(value),
            }
            for name, value in said.items()
        ],
        "actions": [{"act": "INFORM", "slot": n, "values": [v]} for n, v in said.items()],
    }
    return {"speaker": "USER", "utterance": text, "frames": [frame]}


def system(text, act, name="", *values, service="Cafe_1"):
    frame = {"service": service, "actions": [{"act": act, "slot": name, "values": list(values)}]}
    return {"speaker": "SYSTEM", "utterance": text, "frames": [frame]}


def dialogue(number, city="Oslo", name="brass", seats="2", asks=True):
    """The name is offered ahead of the turn that takes it, and then goes on to the taxi."""
    booked = {"c": city, "n": name, "s": seats}
    turns = [
        user(f"hosts {city} {number}", "Cafe_1", "F", {"c": city}),
        system(f"the fair is {name}", "OFFER", "n", name),
        *[user("What key", "Cafe_1", "F", {"c": city}, ["p"]), system("$", "INFORM", "p", "$")]
        * asks,
        user("now " + {"dontcare": "*"}.get(seats, seats), "Cafe_1", "B", booked),
        system("!", "NOTIFY_SUCCESS"),
        user("now the", "Taxi_1", "R", {"d": name}),
    ]
    entry = {"dialogue_id": f"1_{number}", "services": ["Cafe_1", "Taxi_1"], "turns": turns}
    return copy.deepcopy(entry)


def sample(count, seed):
    rng = random.Random(seed)
    options = (["Oslo", "杭州"], ["brass", "filler"], ["1", "2", "dontcare"], [True, False])
    return [dialogue(100 * seed + n, *map(rng.choice, options)) for n in range(count)]


def folder(path, dialogues, schema=SCHEMA):
    path = Path(path)
    path.mkdir(exist_ok=True)
    (path / "schema.json").write_text(json.dumps(schema))
    (path / "dialogues_001.json").write_text(json.dumps(dialogues))
    return path


def columns(path, **settings):
    records = list(SgdReader(**settings).read(Path(path)))
    return [[record.values[name] for record in records] for name in SgdReader.columns]


def without_labels(dialogues):
    bare = copy.deepcopy(dialogues)
    for turn in (turn for entry in bare for turn in entry["turns"]):
        for frame in turn["frames"]:
            frame.pop("slots", None)
            if turn["speaker"] == "USER":
                del frame["state"], frame["actions"]
    return bare


def tracker(kind, encoder, **settings):
    match = kind == "one_pass"
    five = [heads.SlotGate(), heads.RequestedSlotGate(), heads.IntentClassifier()]
    five += [heads.FreeFormFiller(match), heads.CategoricalFiller(match)]
    if match:
        more = heads.MentionGate(), heads.CarryOver()
        return OnePassTracker(Transformer(encoder), *five, *more, **settings)
    return Golomb(Transformer(encoder), *five, **settings)
