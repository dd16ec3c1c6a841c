import gzip
import json
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.dialogue import metrics
from components.dialogue.matching import similarity
from pipeline import UserError
from tests.support import dialogues


@pytest.fixture(scope="module")
def reference(shared, sgd_dev, tmp_path_factory):
    """The official scorer's results, and the columns that it scored."""
    predicted = json.loads(
        gzip.decompress((shared / "reference/sgd_predictions.json.gz").read_bytes())
    )
    gold = {
        d["dialogue_id"]: d for f in sgd_dev.glob("dialogues*") for d in json.loads(f.read_bytes())
    }
    chosen = [gold[entry["dialogue_id"]] for entry in predicted]
    schema = json.loads((sgd_dev / "schema.json").read_bytes())
    schemas, _, golds = dialogues.columns(
        dialogues.folder(tmp_path_factory.mktemp("gold"), chosen, schema)
    )
    states = [
        [
            {f["service"]: f["state"] for f in t["frames"]}
            for t in d["turns"]
            if t["speaker"] == "USER"
        ]
        for d in predicted
    ]
    with tarfile.open(shared / "data/sgd/schemas.tar.gz") as archive:
        seen = [
            entry["service_name"] for entry in json.load(archive.extractfile("train/schema.json"))
        ]
    scores = json.loads((shared / "reference/sgd_scores.json").read_bytes())
    return scores, (schemas, golds, states, [seen] * len(states))


@pytest.mark.parametrize("run", ["fuzzy_difflib", "exact", "exact_across_turn"])
def test_the_metrics_equal_the_official_scorers(reference, run):
    scores, columns = reference
    fuzzy, across_turn = run == "fuzzy_difflib", run == "exact_across_turn"
    ours = {
        "active_intent_accuracy": metrics.ActiveIntentAccuracy(True),
        "requested_slots_f1": metrics.RequestedSlotsF1(True),
    }
    for name, slots in (("goal", "all"), ("cat", "categorical"), ("noncat", "free_form")):
        ours[f"joint_{name}_accuracy"] = metrics.JointGoalAccuracy(fuzzy, slots, True, across_turn)
        ours[f"average_{name}_accuracy"] = metrics.AverageGoalAccuracy(fuzzy, slots, True)
    renamed = {"#ALL_SERVICES": "all", "#SEEN_SERVICES": "seen", "#UNSEEN_SERVICES": "unseen"}
    for name, metric in ours.items():
        score = metric(*columns)
        official = {
            renamed.get(group, group): 100 * values[name]
            for group, values in scores[run].items()
            if "_" in group and name in values
        }
        assert {"all": score.value, **score.parts} == pytest.approx(official, abs=1e-9), name


def test_similarity_equals_the_official_one(reference):
    pairs = reference[0]["fuzzy_pairs"]
    assert [similarity(p["gold"], p["predicted"]) for p in pairs] == [p["difflib"] for p in pairs]


@given(st.text(), st.text())
def test_similarity_is_a_share_and_ignores_word_order(first, second):
    assert 0 <= similarity(first, second) <= 1
    assert similarity(f"{first} 7 {second}", f"{second} 7 {first}") == 1


def test_frames_count_and_not_dialogues():
    path = dialogues.folder("d", [dialogues.dialogue(0), dialogues.dialogue(1, asks=False)])
    schemas, _, golds = dialogues.columns(path)
    ours = json.loads(json.dumps(golds))
    ours[0][0]["Cafe_1"]["slot_values"]["c"] = ["Osl", "Oslo"]
    ours[1][2]["Taxi_1"]["slot_values"] = {}
    score = metrics.JointGoalAccuracy()(schemas, golds, ours, [["Cafe_1"]] * 2)
    assert score.value == pytest.approx(100 * (0.86 + 5) / 7)
    assert score.parts == pytest.approx({"seen": 100 * 4.86 / 5, "unseen": 50})
    assert metrics.JointGoalAccuracy(fuzzy=False)(schemas, golds, ours).value == 500 / 7
    assert metrics.JointGoalAccuracy()(schemas, [None, None], ours) is None
    with pytest.raises(UserError, match="one state for each frame"):
        metrics.RequestedSlotsF1()(schemas, golds, [ours[0][:-1], ours[1]])
