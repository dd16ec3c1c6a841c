import shutil
from pathlib import Path

import pytest
import torch
import transformers

from pipeline import build_model, train_model
from tests.support import language, tiny
from tests.support.language import write

NEWER = ("modernbert", "deberta-v2", "mpnet")


def exported(cli, run, auto_class):
    assert cli("export", run, "out").code == 0
    stock, report = getattr(transformers, auto_class).from_pretrained(
        "out", output_loading_info=True
    )
    assert not report["missing_keys"]
    return stock, transformers.AutoTokenizer.from_pretrained("out")


@pytest.fixture
def encoders(encoders, tmp_path):
    return encoders | {name: tiny.of_any_family(name, tmp_path / name) for name in NEWER}


@pytest.mark.parametrize("family", [*tiny.FAMILIES, *NEWER])
def test_a_classifier(family, encoders, cli, tmp_path):
    table = str(write("table.csv", "text,label\nthe key,a|b\nOslo hosts,c\nfair,d\n"))
    settings = {"data.train.table.source": table, "data.test.table.source": table}
    settings |= {"ENCODER": encoders[family], "chainer.out": ["logits"], "train.epochs": 1}
    settings["train.precision"] = "fp32"
    [ours] = train_model("classify_transformer", settings)([["the key is", "brass now"]])
    stock, tokenizer = exported(
        cli, "runs/classify_transformer", "AutoModelForSequenceClassification"
    )
    logits = stock(
        **tokenizer(
            "the key is",
            "brass now",
            return_tensors="pt",
            return_token_type_ids=family in ("bert", "electra"),
        )
    ).logits[0]
    assert dict(zip(stock.config.id2label.values(), logits.tolist(), strict=True)) == pytest.approx(
        ours, abs=1e-5
    )
    card = Path("out/README.md").read_text()
    assert "| train.table | table.csv | 3 of 3 |" in card and "overlap" in card
    assert str(tmp_path.parent) not in card
    modes = {f.stat().st_mode for top in ("out", "runs") for f in Path(top).rglob("*.safetensors")}
    assert modes == {Path(table).stat().st_mode}


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "electra", *NEWER])
def test_a_tagger(family, encoders, cli):
    treebank = str(write("a.conllu", language.conllu(8)))
    settings = {"data.train.treebank.source": treebank, "data.test": None, "train.epochs": 1}
    train_model("pos_transformer", settings | {"ENCODER": encoders[family]})
    words = ["Oslo", "собака", "key", "[SEP]", "<s>"]
    tagger = build_model("runs/pos_transformer")._chain.component("tagger").eval()
    ours = tagger.heads[0].projection(tagger.featurizer([words]).values)
    stock, tokenizer = exported(cli, "runs/pos_transformer", "AutoModelForTokenClassification")
    inputs = tokenizer(
        words, is_split_into_words=True, return_tensors="pt", return_token_type_ids=False
    )
    firsts = [inputs.word_ids().index(number) for number in range(len(words))]
    torch.testing.assert_close(stock(**inputs).logits[0, firsts], ours.cpu(), atol=1e-4, rtol=1e-4)


def test_a_reader(encoders, cli):
    questions = tiny.write_questions("a.jsonl", [("Oslo hosts the fair", "What", "fair")])
    options = ["--set", f"ENCODER={encoders['bert']}", "--set", "data.holdout=0"]
    assert cli("train", "squad_mbert_en", "--train", questions, *options).code == 0
    [[ours]] = build_model(
        "runs/squad_mbert_en", {"chainer.out": ["logits"], "train.precision": "fp32"}
    )(["Oslo hosts"], ["What"])
    stock, tokenizer = exported(cli, "runs/squad_mbert_en", "AutoModelForQuestionAnswering")
    theirs = stock(**tokenizer("What", "Oslo hosts", return_tensors="pt"))
    assert theirs.start_logits[0].tolist() == pytest.approx(ours[:, 0], abs=1e-5)


def test_what_no_stock_class_holds_is_refused(cli):
    write("a.conllu", language.conllu(4))
    cli("train", "pos_small", "--train", "a.conllu", "--set", "train.epochs=1")
    cli("export", "runs/pos_small", "out").fails_with("Use this one from its run folder")
    assert not list(Path("out").iterdir())


def test_an_export_does_not_keep_the_problem_type_of_an_earlier_head(encoders, cli):
    shutil.copytree(encoders["bert"], "multi")
    config = transformers.AutoConfig.from_pretrained("multi")
    config.problem_type = "multi_label_classification"
    config.save_pretrained("multi")
    table = str(write("table.csv", language.table(6)))
    settings = {"data.train.table.source": table, "data.test": None, "train.epochs": 1}
    run = train_model("classify_transformer", settings | {"ENCODER": "multi"}).run_dir
    assert exported(cli, run, "AutoModelForSequenceClassification")[0].config.problem_type is None


@pytest.mark.parametrize("family", ["bert", *NEWER])
def test_onnx_runtime_gives_a_readers_logits(family, encoders, cli, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    questions = tiny.write_questions("a.jsonl", [("Oslo hosts the fair", "What", "fair")])
    settings = {"ENCODER": encoders[family], "data.holdout": 0, "train.precision": "fp32"}
    model = train_model("squad_mbert_en", settings | {"chainer.out": ["logits"]}, train=questions)
    assert cli("export", model.run_dir, "out", "--format", "onnx").code == 0
    assert not list(Path("out").glob("*.safetensors"))
    session = onnxruntime.InferenceSession("out/model.onnx")
    for contexts in (["Oslo hosts the fair " * 9, "the key"], ["brass"]):
        asked = ["What"] * len(contexts)
        tokens = transformers.AutoTokenizer.from_pretrained("out")(asked, contexts, padding=True)
        inputs = {port.name: tokens[port.name] for port in session.get_inputs()}
        [starts] = session.run(["start_logits"], inputs)
        for [ours], theirs in zip(model(contexts, asked), starts, strict=True):
            assert theirs[: len(ours)] == pytest.approx(ours[:, 0], abs=1e-3)
