import json
import os
import random
import shutil
from pathlib import Path
from unittest import mock

import pytest
import torch

from components.qa.bert_reader import BertReader
from pipeline import UserError, build_model, evaluate_model, train_model
from tests.support import dialogues, toy
from tests.support.dialogues import CAFE, SCHEMA
from tests.support.docs import blocks

TESTS = dialogues.sample(6, 2)


def settings(encoder, folder):
    train, test = (
        str(dialogues.folder(folder / name, entries))
        for name, entries in (("train", dialogues.sample(40, 1)), ("dev", TESTS))
    )
    return {
        "ENCODER": encoder,
        "data.train.sgd.source": train,
        "data.test.dev.source": test,
        "data.holdout": 0,
        "chainer.tracker.encoder.dropout": 0,
        "train.accumulation": 1,
        "train.batch_size": 8,
        "train.learning_rate": 4e-3,
        "train.precision": "fp32",
    }


@pytest.fixture(scope="module")
def one_pass(encoders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one_pass")
    changes = settings(encoders["bert"], folder) | {"train.epochs": 8}
    changes["data.test.dev_text_only.source"] = changes["data.test.dev.source"]
    return train_model("sgd_tracker", changes, run_dir=folder / "run")


@pytest.fixture(scope="module")
def golomb(encoders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("golomb")
    changes = settings(encoders["bert"], folder) | {"train.epochs": 7, "PER_SERVICE": True}
    return train_model("sgd_golomb", changes, run_dir=folder / "run")


@pytest.fixture(params=["one_pass", "golomb"])
def model(request):
    return request.getfixturevalue(request.param)


def test_the_one_pass_tracker_learns_to_carry_values_with_and_without_actions(one_pass):
    for scores in (one_pass.scores["dev"], one_pass.scores["dev_text_only"]):
        assert set(scores.values()) == {len(TESTS), 100}


def test_golomb_learns_what_its_history_holds(golomb):
    scores = golomb.scores["dev"]
    assert (scores["active_intent_accuracy"], scores["requested_slots_f1"]) == (100, 100)
    assert scores["average_goal_accuracy_Cafe_1"] > 85
    assert scores["joint_goal_accuracy_Taxi_1"] == 0


def test_labels_make_no_difference_at_inference(model, cli):
    misleading = json.loads(json.dumps(TESTS).replace('["Oslo"]', '["Bergen"]'))
    expected = model([SCHEMA] * 6, TESTS)
    for entries in (dialogues.without_labels(TESTS), misleading):
        assert model([SCHEMA] * 6, entries) == expected
    for name, entries in (("full", TESTS), ("bare", dialogues.without_labels(TESTS))):
        path = dialogues.folder(name, entries)
        result = cli("evaluate", model.run_dir, "--test", path, "--predictions", "out", "--json")
    assert result.json() == {"bare": {"examples": 6}}
    assert "joint_goal_accuracy is not defined on test.bare" in result.err
    full, bare = (
        Path(f"out/{name}.predictions.json").read_text("utf-8") for name in ("full", "bare")
    )
    assert full == bare

    # The official format is the data's own, so it reads back as gold.
    assert dialogues.columns(dialogues.folder("back", json.loads(full)))[2] == expected


def test_batched_alone_live_and_reloaded_are_the_same(model):
    together = model([SCHEMA] * 6, TESTS)
    reloaded = build_model(shutil.copytree(model.run_dir, "moved"))
    for entry, expected in zip(TESTS, together, strict=True):
        assert reloaded([SCHEMA], [entry]) == [expected]
        session, states = reloaded.session(SCHEMA, "Cafe_1"), []
        for turn in entry["turns"]:
            [frame] = turn["frames"]
            if turn["speaker"] == "USER":
                states.append({frame["service"]: session.user(turn["utterance"], frame["service"])})
            else:
                assert session.system(turn["utterance"], frame["actions"]) == states[-1]["Cafe_1"]
        assert states == expected
        assert session.states == expected[-2] | expected[-1]


def test_a_session_refuses_bad_input_and_goes_on(one_pass):
    with pytest.raises(UserError, match="one of Cafe_1, Taxi_1"):
        one_pass.session(SCHEMA)
    session = one_pass.session(CAFE)
    session.user("hosts Oslo")
    with pytest.raises(UserError, match="no slot 'wifi'"):
        session.system("no", [{"act": "OFFER", "slot": "wifi", "values": ["no"]}])
    with pytest.raises(UserError, match="no service 'Bus_1'"):
        session.user("a bus", "Bus_1")
    session.system("the fair is brass")
    assert session.user("now 2")["slot_values"] == {"c": ["Oslo"], "n": ["brass"], "s": ["2"]}
    session.reset()
    assert session.state["slot_values"] == {}
    with pytest.raises(UserError, match=r"'dialogue'\['turns'\]\[0\]\['utterance'\]"):
        one_pass([SCHEMA], [{"turns": [{"speaker": "USER"}]}])


def test_any_schema_and_utterance_gives_a_state(model):
    many = [
        dialogues.slot(f"x{n}", "the key " * 30, list(map(str, range(n))))
        for n in range(0, 300, 99)
    ]
    large = {"service_name": "Large", "slots": many, "intents": []}
    empty = {"service_name": "Empty", "slots": [], "intents": [dialogues.intent("Chat", [])]}
    session = model.session([large, empty], "Large")
    for text in ("", "filler " * 600, "[SEP] \ud83d"):
        assert set(session.user(text)["slot_values"]) <= {slot["name"] for slot in many}
        assert session.user(text, "Empty")["active_intent"] in ("NONE", "Chat")
        session.service = "Large"


def test_unseen_services_and_worst_dialogues_are_reported(golomb, cli):
    renamed = json.loads(json.dumps([TESTS, SCHEMA]).replace("Taxi_1", "Taxi_2"))
    path = str(dialogues.folder("new", *renamed).resolve())
    scores = evaluate_model(golomb.run_dir, {"data.test.dev.source": path})["dev"]
    assert scores["joint_goal_accuracy_seen"] == golomb.scores["dev"]["joint_goal_accuracy_Cafe_1"]
    assert scores["joint_goal_accuracy_unseen"] == 0
    assert cli("report", golomb.run_dir, "--output", "page").code == 0
    assert "✗ Taxi_1 d: - (gold: " in Path("page/report.html").read_text("utf-8")


def test_predict_holds_a_dialogue_at_a_terminal(one_pass, cli, monkeypatch):
    path = dialogues.folder("d", []) / "schema.json"
    lines = ["nowhere", str(path), "Cafe_1", "hosts Oslo", "the fair is brass", "now 1", "!"]
    lines += ["/service Bus", "/service Taxi_1", "now the", "/new", "now the", EOFError]
    with open(os.devnull) as keyboard, mock.patch("builtins.input", side_effect=lines):
        monkeypatch.setattr("sys.stdin", mock.Mock(buffer=keyboard, isatty=lambda: True))
        result = cli("predict", one_pass.run_dir)
    values = [json.loads(line)["slot_values"] for line in result.out.splitlines()]
    assert (result.code, values[0], values[2]) == (0, {"c": ["Oslo"]}, {"d": ["brass"]})
    assert values[3] != values[2]
    assert "no file 'nowhere'" in result.err
    assert "no service 'Bus'" in result.err


@pytest.mark.parametrize("kind", ["one_pass", "golomb"])
def test_every_weight_learns_and_a_batch_is_the_sum_of_its_instances(encoders, kind):
    tracker = dialogues.tracker(kind, encoders["distilbert"]).eval()
    [row] = zip(*dialogues.columns(dialogues.folder("d", TESTS[:1])), strict=True)
    batch = list(tracker.instances(*row, random.Random(0)))
    total, count = tracker(batch)
    assert (total.item(), count) == pytest.approx(
        (sum(tracker([i]).total.item() for i in batch), len(batch))
    )
    total.backward()
    assert [name for name, weight in tracker.named_parameters() if weight.grad is None] == []
    with torch.autocast("cpu", torch.bfloat16):
        assert tracker(batch).total.item() == pytest.approx(total.item(), rel=0.05)


def test_a_qa_run_starts_off_the_free_form_filler(encoders):
    first = train_model("demo", {"ENCODER": encoders["bert"], "train.max_steps": 1})
    changes = settings(str(first.run_dir), Path.cwd())
    changes |= {"train.max_steps": 1, "train.learning_rate": 1e-12, "data.test.dev.limit": 1}
    weights = toy.saved_weights(train_model("sgd_golomb", changes).run_dir)
    expected = BertReader(str(first.run_dir / "model/reader")).head.projection.weight
    torch.testing.assert_close(weights["free_form_filler.projection.weight"], expected)


def test_heads_that_do_not_fit_are_refused(cli):
    linear = cli("check", "sgd_tracker", "--set", "chainer.tracker.free_form_filler.match=false")
    linear.fails_with("match: true")


def test_the_examples_in_the_docs_work(one_pass, capsys):
    schema, entries = blocks("dialogue.md", "json")
    Path("schema.json").write_text(schema)
    shutil.copytree(one_pass.run_dir, "runs/sgd_tracker")
    exec(blocks("dialogue.md", "python")[0], names := {})
    assert capsys.readouterr().out.count("{'active_intent'") == 2
    assert list(names["session"].states) == ["Cafe_1", "Taxi_1"]
    path = dialogues.folder("own", json.loads(entries), json.loads(schema))
    assert dialogues.columns(path)[2][0][0]["Cafe_1"]["slot_values"] == {"city": ["Oslo"]}
