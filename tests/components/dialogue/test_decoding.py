"""Gold labels through the trackers' own passes, questions and decoding. Nothing is trained."""

import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ceiling import ceiling_states
from components.dialogue.dialogues import SYSTEM, USER, Utterance, utterances
from components.dialogue.instances import frame_instances
from components.dialogue.layout import Item, Layout
from components.dialogue.metrics import JointGoalAccuracy
from components.dialogue.passage import Passage, occurrence
from components.dialogue.questions import Asks, Key
from components.dialogue.targets import teach
from components.encoders.transformer.sources import locate
from components.encoders.transformer.tokenizer import Tokenizer
from tests.support import dialogues, tiny


def ceiling(tracker, path, system_actions=True):
    schemas, said, golds = dialogues.columns(path)
    states = [
        ceiling_states(tracker, *row, system_actions)
        for row in zip(schemas, said, golds, strict=True)
    ]
    return JointGoalAccuracy(fuzzy=False)(schemas, golds, states).value


def tokenizing(encoder):
    tokenizer = Tokenizer(locate(encoder))
    return lambda text: tokenizer.tokenize([text])[text], tokenizer.pair_layout


@pytest.mark.parametrize("family", tiny.PACKED)
def test_the_one_pass_tracker_can_reach_every_value(encoders, family):
    path = dialogues.folder("d", dialogues.sample(6, 0))
    for max_length in (None, 32):
        tracker = dialogues.tracker("one_pass", encoders[family], max_length=max_length)
        assert ceiling(tracker, path) == ceiling(tracker, path, system_actions=False) == 100


def test_golomb_reaches_what_its_history_holds(encoders):
    path = dialogues.folder("d", [dialogues.dialogue(0)])
    trackers = [dialogues.tracker("golomb", encoders["bert"], history=n) for n in (2, 4, 6)]
    assert [ceiling(tracker, path) for tracker in trackers] == [50, 75, 100]


def test_the_ceilings_on_real_dialogues(encoders, sgd_dev):
    schema, entries = (
        json.loads((sgd_dev / f).read_bytes()) for f in ("schema.json", "dialogues_008.json")
    )
    path = dialogues.folder("d", entries[::16], schema)
    assert ceiling(dialogues.tracker("one_pass", encoders["bert"]), path) >= 95
    assert 40 < ceiling(dialogues.tracker("golomb", encoders["bert"]), path) < 85


def targets(tracker, entry, hide_actions=False):
    [schema], [dialogue], [gold] = dialogues.columns(dialogues.folder("d", [entry]))
    return [
        {
            key: question.outcomes[target] if isinstance(target, int) else target
            for key, question, target in teach(tracker.inquiry(view), truth)
        }
        for view, truth in frame_instances(utterances(schema, dialogue), gold, hide_actions)
    ]


def test_another_wording_is_no_update_but_a_confirmed_value_is_taken_anew(encoders):
    turns = [
        dialogues.user("Oslo", "Cafe_1", "F", {"c": "Oslo"}),
        dialogues.system("in Kristiania?", "CONFIRM", "c", "Kristiania"),
        dialogues.user("yes", "Cafe_1", "F", {}),
    ]
    turns[2]["frames"][0]["state"]["slot_values"] = {"c": ["Kristiania", "Oslo"]}
    gate, carry = Key(Asks.SLOT_GATE, "c"), Key(Asks.CARRY_OVER, "c")
    golomb, one_pass = (
        dialogues.tracker(kind, encoders["bert"]) for kind in ("golomb", "one_pass")
    )
    assert [frame[gate] for frame in targets(golomb, {"turns": turns})] == ["fill", "fill"]
    turns[1]["frames"][0]["actions"][0]["act"] = "INFORM"
    assert [frame[gate] for frame in targets(golomb, {"turns": turns})] == ["fill", "keep"]
    assert targets(one_pass, {"turns": turns})[1][carry] == "Kristiania"
    assert targets(one_pass, {"turns": turns}, hide_actions=True)[1][carry] is None


def test_data_without_actions_still_teaches_what_the_system_named(encoders):
    entry = dialogues.dialogue(0)
    for turn in entry["turns"][1::2]:
        del turn["frames"]
    tracker = dialogues.tracker("one_pass", encoders["bert"])
    second = targets(tracker, entry)[1]
    assert [second[Key(Asks.MENTION_GATE, slot)] for slot in "cn"] == [False, True]
    assert ceiling(tracker, "d") == 100


def test_golomb_trains_on_every_change_in_sight_and_a_share_of_the_rest(encoders):
    tracker = dialogues.tracker("golomb", encoders["bert"])
    [row] = zip(*dialogues.columns(dialogues.folder("d", [dialogues.dialogue(0)])), strict=True)
    rng = random.Random(0)
    drawn = [
        (i.view.turn, i.view.slots[0].name)
        for _ in range(400)
        for i in tracker.instances(*row, rng)
    ]
    assert [drawn.count(pair) for pair in ((0, "c"), (2, "p"), (4, "s"))] == [400] * 3
    assert [drawn.count(pair) / 400 for pair in ((0, "s"), (0, "n"), (6, "d"))] == pytest.approx(
        [0.1, 0.2, 0.2], abs=0.05
    )


def test_no_token_of_a_prompt_or_a_passage_is_lost(encoders):
    tokenize, pair = tokenizing(encoders["bert"])
    texts = st.text("abc ", max_size=80).map("; {}".format)

    @given(
        st.lists(st.lists(texts, min_size=1, max_size=5), min_size=1, max_size=4),
        texts,
        st.integers(32, 99),
    )
    def check(groups, said, max_length):
        prompt = [
            [Item((g, n), text) for n, text in enumerate(texts)] for g, texts in enumerate(groups)
        ]
        passage = Passage([Utterance(USER, said, (), ())], tokenize)
        layout = Layout([prompt], passage, tokenize, pair, max_length)
        assert max(len(encoding.ids) for encoding in layout.encodings) <= max_length
        ids = np.concatenate([encoding.ids for encoding in layout.encodings])
        for name, text in (item for group in prompt for item in group):
            expected, read = tokenize(text).ids.tolist(), ids[layout.rows(name)].tolist()
            assert sorted(read) == sorted(expected * (len(read) // len(expected))) != []
            rows = layout.passage_rows(name, np.arange(len(passage.ids)))
            assert ids[rows].tolist() == passage.ids.tolist()

    check()


@pytest.mark.parametrize("family", tiny.PACKED)
def test_a_value_is_whole_words_of_one_utterance(encoders, family):
    said = [
        Utterance(SYSTEM, "The key is   brassy  now.", (), ()),
        Utterance(USER, " 图书馆在杭州西边。", (), ()),
    ]
    excerpt = Passage(said, tokenizing(encoders[family])[0]).excerpt()
    for wanted, expected in ((["BRASSY"], "brassy"), (["杭州", "杭"], "杭州"), (["the"], "The")):
        scores = np.zeros((len(excerpt), 2), np.float32)
        scores[excerpt.find(wanted), (0, 1)] = 1
        assert excerpt.best(scores) == expected
    assert excerpt.find(["brass"]) is None
    for seed in range(20):
        best = excerpt.best(np.random.default_rng(seed).normal(size=(len(excerpt), 2)))
        assert any(occurrence(turn.text, [best]) for turn in said)


def test_a_number_is_not_found_inside_another():
    assert occurrence("2.5 stars at 2:30 for 2.", ["2"]) == (22, 23)
    assert occurrence("at 2:30\xa0PM", ["30", "2:30 pm"]) == (3, 10)


@pytest.mark.parametrize("action", [{"value": "brass"}, {}, {"values": [""]}])
def test_an_offer_is_not_lost_to_a_looser_log(encoders, action):
    entry = dialogues.dialogue(0)
    for turn in entry["turns"][3::2]:
        del turn["frames"]
    entry["turns"][1]["frames"][0]["actions"] = [{"act": "offer", "slot": "n"} | action]
    assert (
        ceiling(dialogues.tracker("one_pass", encoders["bert"]), dialogues.folder("d", [entry]))
        == 100
    )
