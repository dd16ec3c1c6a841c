import shutil
from pathlib import Path

import pytest
import torch
import transformers

from pipeline import build_model, train_model
from tests.support import language, tiny
from tests.support.language import write


def exported(cli, run, auto_class):
    assert cli("export", run, "out").code == 0
    stock, report = getattr(transformers, auto_class).from_pretrained(
        "out", output_loading_info=True
    )
    assert not report["missing_keys"]
    return stock, transformers.AutoTokenizer.from_pretrained("out")


@pytest.mark.parametrize("family", tiny.FAMILIES)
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
            return_token_type_ids="roberta" not in family and family != "distilbert",
        )
    ).logits[0]
    assert dict(zip(stock.config.id2label.values(), logits.tolist(), strict=True)) == pytest.approx(
        ours, abs=1e-5
    )
    card = Path("out/README.md").read_text()
    assert "| train.table | table.csv | 3 of 3 |" in card and "overlap" in card
    assert str(tmp_path.parent) not in card
    modes = {file.stat().st_mode for file in Path().rglob("*.safetensors")}
    assert modes == {Path(table).stat().st_mode}


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_a_tagger(family, encoders, cli):
    treebank = str(write("a.conllu", language.conllu(8)))
    settings = {"data.train.treebank.source": treebank, "data.test": None, "train.epochs": 1}
    train_model("pos_transformer", settings | {"ENCODER": encoders[family]})
    words = ["Oslo", "собака", "key", "[SEP]", "<s>"]
    tagger = build_model("runs/pos_transformer")._chain.component("tagger").eval()
    ours = tagger.heads[0].projection(tagger.featurizer([words]).values)
    stock, tokenizer = exported(cli, "runs/pos_transformer", "AutoModelForTokenClassification")
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    firsts = [inputs.word_ids().index(number) for number in range(len(words))]
    torch.testing.assert_close(stock(**inputs).logits[0, firsts], ours.cpu())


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
