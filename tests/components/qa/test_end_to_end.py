import json
import random
import re
import shutil
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
import torch
import transformers

from components.encoders.transformer.options import FineTuningOptions
from components.qa.answers import locate
from components.qa.bert_reader import NO_ANSWER, BertReader
from components.qa.squad_reader import SquadReader
from components.qa.windows import QaWindows
from pipeline import UserError, build_model, evaluate_model, train_model
from pipeline.config.sections import TrainSettings
from pipeline.hardware import Hardware
from pipeline.training.updates import Updater
from tests.support import tiny, toy

QUESTION = "What is the key"


def needles(count, seed, unanswerable=False):
    """The answer is always the word `brass`, somewhere among other words."""
    rng = random.Random(seed)
    for number in range(count):
        words = rng.choices(["filler", "the", "fair", "hosts", "now"], k=rng.randint(8, 50))
        answer = None if unanswerable and number % 2 else "brass"
        words.insert(rng.randrange(len(words)), answer or "Oslo")
        yield " ".join(words), QUESTION, answer


def train(encoder, rows, tests, config="squad_mbert_en", **options):
    settings = {
        "ENCODER": encoder,
        "MAX_LENGTH": 48,
        "data.train.en.source": tiny.write_questions("train.jsonl", rows),
        "data.test": {"en": {"class_name": "squad_reader", "source": "test.jsonl"}},
        "data.holdout": 0.15,
        "train.learning_rate": 5e-3,
        "train.precision": "fp32",
    }
    tiny.write_questions("test.jsonl", tests)
    return train_model(config, settings, **options)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_train_save_reload_and_predict(encoders, family):
    encoder = shutil.copytree(encoders[family], "encoder")
    model = train(encoder, needles(60, 0), needles(10, 1))
    assert model.scores["en"]["squad_em"] == 100

    contexts = ["The key is   brass  now.", "", "filler " * 3000 + "brass", "the brass fair", "key"]
    questions = [QUESTION, QUESTION, QUESTION, "What is " * 200, " "]
    answers, starts, ends, scores = together = model(contexts, questions)
    assert answers == ["brass", "", "brass", "brass", ""]
    assert (starts[:3], ends[:3], scores[1], scores[4]) == ([13, 0, 21000], [18, 0, 21005], 0, 0)

    shutil.rmtree(encoder)
    reloaded = build_model(shutil.move(model.run_dir, "moved"))
    assert reloaded(contexts, questions) == together
    for row, pair in enumerate(zip(contexts, questions, strict=True)):
        answer, _, _, score = reloaded(*([text] for text in pair))
        assert (answer, score) == ([answers[row]], pytest.approx([scores[row]], abs=1e-4))
    with pytest.raises(UserError, match="2 for context, 1 for question"):
        reloaded(contexts[:2], questions[:1])


def test_an_answer_at_the_end_of_a_long_context_is_trained_on_and_scored_as_written(encoders):
    context = "filler " * 3000 + "brass"
    [windows] = QaWindows(encoders["bert"])([context], [QUESTION])
    answers = [locate(context, "brass", None)]
    *earlier, last = BertReader(encoders["bert"]).instances(windows, answers, None)
    assert [window.label for window in earlier] == [NO_ANSWER] * 11
    assert last.label == (windows.length(11) - 2,) * 2

    model = train(encoders["bert"], needles(60, 0), [(context, QUESTION, "Brass, now")])
    assert model.scores["en"]["squad_f1"] == pytest.approx(200 / 3)


def test_a_retrained_encoder_no_longer_matches_the_run_made_from_it(encoders, cli):
    settings = ["--set", "train.max_steps=1"]
    first = ["train", "demo", "--set", f"ENCODER={encoders['bert']}", "--run-dir", "a", *settings]
    cli(*first)
    assert cli("train", "demo", "--set", "ENCODER=a", *settings).code == 0
    assert cli("evaluate", "demo", "--set", "ENCODER=a", *settings).code == 0
    cli(*first, "--overwrite")
    stale = cli("evaluate", "demo", "--set", "ENCODER=a", *settings)
    stale.fails_with("chainer.reader.encoder: its contents have changed")


def test_an_answer_that_is_not_in_its_context_is_left_out_counted_and_still_scored(encoders):
    lost = [(f"the brass fair {number}", QUESTION, "copper") for number in range(20)]
    model = train(encoders["bert"], [*needles(60, 0), *lost], [*needles(3, 1), lost[0]])
    manifest = toy.manifest(model.run_dir)
    counted = manifest["data"]["train.en"]["notes"]["answer not in its context"]
    assert manifest["progress"]["left_out"] == {"train.en": counted} != {"train.en": 0}
    assert (model.scores["en"]["examples"], model.scores["en"]["squad_em"]) == (4, 75)


def test_no_answer_is_the_same_in_evaluate_and_predict(encoders):
    tests = list(needles(10, 1, unanswerable=True))
    model = train(encoders["bert"], needles(80, 0, unanswerable=True), tests, "squad2_mbert")
    scores = evaluate_model(model.run_dir, predictions="out")["en"]
    assert (scores["squad_em_answerable"], scores["squad_em_unanswerable"]) == (100, 100)
    contexts, questions, _ = zip(*tests, strict=True)
    official = json.loads(Path("out/en.predictions.json").read_text())
    assert list(official) == [str(number) for number in range(10)]
    assert list(official.values()) == model(contexts, questions)[0] == ["brass", ""] * 5


def test_a_run_is_an_encoder_and_a_stock_model(encoders, cli):
    run = train(encoders["roberta"], needles(60, 0), needles(4, 1)).run_dir
    options = [
        "--set",
        f"ENCODER={run}",
        "--set",
        "MAX_LENGTH=48",
        "--test",
        "test.jsonl",
        "--json",
    ]
    assert cli("evaluate", "qa_pretrained", *options).json()["test"]["squad_em"] == 100
    stock, report = transformers.AutoModelForQuestionAnswering.from_pretrained(
        run / "model/reader", output_loading_info=True
    )
    assert not report["missing_keys"]
    assert stock.config._attn_implementation != "packed"


def test_a_classifier_can_be_the_encoder_and_a_wrong_name_does_not_block_the_retry(encoders, cli):
    classifier = shutil.copytree(encoders["bert"], "classifier")
    transformers.BertForSequenceClassification.from_pretrained(
        classifier, num_labels=5
    ).save_pretrained(classifier)
    train = ["train", "demo", "--set", "train.max_steps=1", "--set"]
    cli(*train, "ENCODER=./clasifier").fails_with("clasifier does not exist")
    assert cli(*train, "ENCODER=./classifier").code == 0


def test_a_reader_never_answers_with_a_random_head(encoders, cli):
    options = ["--set", f"ENCODER={encoders['bert']}", "--test", tiny.DEMO / "en-test.jsonl"]
    cli("evaluate", "qa_pretrained", *options).fails_with("never been trained", "pipeline train")


def test_the_same_ids_in_two_languages_and_an_edited_encoder(encoders, cli):
    file = tiny.write_questions("both.jsonl", needles(5, 0))
    options = ["--set", "train.max_steps=1", "--test", f"en={file}", "--test", f"ru={file}"]
    trained = cli(
        "train", "demo", "--set", f"ENCODER={encoders['bert']}", *options, "--json"
    ).json()
    assert [trained[name]["examples"] for name in ("en", "ru")] == [5, 5]
    edited = cli("evaluate", "demo", "--set", f"ENCODER={encoders['roberta']}", *options)
    edited.fails_with("chainer.reader.encoder")


def test_windows_that_are_too_long_for_the_encoder(encoders, cli):
    rows = [("filler " * (700 + n) + "brass", QUESTION, "brass") for n in range(2)]
    options = toy.set_options({"ENCODER": encoders["bert"], "MAX_LENGTH": 600})
    questions = tiny.write_questions("t", rows)
    cli("train", "demo", *options, "--train", questions).fails_with("at most 512")


def test_windows_of_another_vocabulary_are_cut_anew(encoders):
    settings = {"ENCODER": encoders["bert"], "train.max_steps": 2}
    other = settings | {"chainer.windows.tokenizer": encoders["roberta"]}
    asked = ["filler " * 500 + "The key is brass."], [QUESTION]
    assert train_model("demo", other, run_dir="other")(*asked) == train_model("demo", settings)(
        *asked
    )


def test_the_sets_language_reaches_the_metric(real_reader):
    file = tiny.write_questions("de.jsonl", [("Oslo hosts the fair.", "Who hosts it?", "das Oslo")])

    def exact(language):
        settings = {"data.test.en.source": file, "data.test.en.language": language}
        return evaluate_model("qa_pretrained", settings)["en"]["answer_em"]

    assert (exact("de"), exact("en")) == (100, 0)


def test_the_real_pretrained_reader(real_reader):
    long = "the river runs past old houses " * 500 + "\nthe secret password is marmalade"
    answers, starts, ends, _ = build_model("qa_pretrained")(
        ["Oslo hosts the fair.", "The key is   brass  now.", long],
        ["Which city hosts the fair?", "What is the key made of?", "What is the secret password?"],
    )
    assert answers == ["Oslo", "brass", "marmalade"]
    assert (starts, ends) == ([0, 13, len(long) - 9], [4, 18, len(long)])


@pytest.mark.parametrize("family", tiny.PACKED)
def test_fifty_fast_steps_equal_fifty_plain_ones(encoders, family):
    """Plain: the stock model and its own loss, one window at a time, under torch's AdamW."""
    records = list(SquadReader().read(tiny.DEMO / "en-train.jsonl"))
    columns = {name: [r.values[name] for r in records] for name in SquadReader.columns}
    windows = QaWindows(encoders[family], 96)(columns["context"], columns["question"])
    fast = BertReader(encoders[family], FineTuningOptions(dropout=0.0)).to(tiny.DEVICE)
    instances = [
        w
        for row in zip(windows, columns["answers"], strict=True)
        for w in fast.instances(*row, None)
    ]
    fast.save(Path("start"))
    plain = transformers.AutoModelForQuestionAnswering.from_pretrained("start").eval()
    groups = [
        {
            "params": [p for p in plain.parameters() if (p.ndim > 1) == decays],
            "weight_decay": 0.01 * decays,
        }
        for decays in (True, False)
    ]
    adamw = torch.optim.AdamW(groups, lr=1e-3)
    settings = TrainSettings(precision="fp32", max_tokens=250)
    updater = Updater(fast, settings, Hardware(settings))
    rng = random.Random(0)
    for _ in range(50):
        batch = rng.sample(instances, 4)
        loss = sum(stock_loss(plain, window) for window in batch) / len(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        adamw.step()
        adamw.zero_grad()
        total, items = updater.update(batch, 1e-3).tolist()
        assert total / items == pytest.approx(loss.item(), abs=1e-4)
    # A bias that shifts all the scores of a softmax has a gradient of pure rounding noise.
    shifts = (
        "key.bias",
        "k_lin.bias",
        "qa_outputs.bias",
        "1.output.LayerNorm.bias",
        "1.output_layer_norm.bias",
    )
    for name, weight in fast.encoder._network.named_parameters():
        if not name.endswith(shifts):
            torch.testing.assert_close(
                weight.cpu(), plain.get_parameter(name), atol=1e-4, rtol=0, msg=name
            )


def stock_loss(model, window):
    ids, types = (torch.tensor(part[None]).long() for part in window.of.encoding(window.number))
    start, end = (torch.tensor([position]) for position in window.label)
    typed = {"token_type_ids": types} if model.config.model_type == "bert" else {}
    return model(ids, start_positions=start, end_positions=end, **typed).loss


def test_a_finished_run_does_not_take_on_edited_steps(encoders, cli):
    options = toy.set_options({"ENCODER": encoders["bert"], "train.max_steps": 1})
    before = cli("train", "demo", "--json", *options).json()
    options += ["--set", "chainer.decoder.max_answer_length=1"]
    cli("train", "demo", "--resume", *options).fails_with("max_answer_length", "`evaluate` can")
    assert cli("evaluate", "demo", "--json", *options).json() != before
    assert cli("evaluate", "runs/demo", "--json").json() == before


def test_a_transformer_with_dropout_resumes_bit_for_bit(encoders):
    settings = {"ENCODER": encoders["bert"], "train.max_steps": 8, "train.checkpoint_every": 3}
    train_model("demo", settings, run_dir="whole")
    update, calls = Updater.update, count(1)

    def dying(*arguments):
        if next(calls) == 5:
            raise SystemExit
        return update(*arguments)

    with mock.patch.object(Updater, "update", dying):
        with pytest.raises(SystemExit):
            train_model("demo", settings)
        train_model("demo", settings, resume=True)
    assert next(calls) == 11
    resumed, whole = map(toy.saved_weights, ("runs/demo", "whole"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_an_encoder_that_was_trained_on_the_test_file_is_noticed(encoders, cli):
    train_model("demo", {"ENCODER": encoders["bert"], "train.max_steps": 1})
    files = ["--train", tiny.DEMO / "ru-test.jsonl", "--test", tiny.DEMO / "en-train.jsonl"]
    printed = cli("check", "demo", "--data", "--set", "ENCODER=runs/demo", *files).out
    assert re.search("demo was trained on the text or document of .* test.en-train", printed)
    options = ["--train", tiny.DEMO / "ru-test.jsonl", "--set", "train.max_steps=1"]
    assert (
        cli("train", "demo", "--set", "ENCODER=runs/demo", *options, "--run-dir", "next").code == 0
    )
    printed = cli("check", "demo", "--data", "--set", "ENCODER=next/model/reader", *files).out
    assert re.search("next was trained on the text or document of .* test.en-train", printed)
