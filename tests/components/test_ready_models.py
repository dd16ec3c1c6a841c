"""Checkpoints that were fine-tuned elsewhere: used as they are, and fine-tuned further."""

from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from components.classification.ready import ReadyClassifier
from components.encoders.transformer.families import PROVEN
from components.tagging.ready import ReadyTagger
from components.tagging.spans import entity_spans, entity_tokenizer
from pipeline import UserError, build_model, evaluate_model, train_model
from tests.support import tiny
from tests.support.language import write

CLASSIFIER, TAGGER = "AutoModelForSequenceClassification", "AutoModelForTokenClassification"
TEXTS = ["the key", "Oslo hosts the fair now " * 4, "What is brass", "filler"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC"]
FP32 = {"train.precision": "fp32"}
BARELY = {"train.max_steps": 1, "train.learning_rate": 1e-9, "train.head_learning_rate": 1e-9}


def checkpoint(family, auto_class, labels, **settings):
    return tiny.of_any_family(family, Path(family).resolve(), auto_class, labels, **settings)


def stock_logits(auto_class, folder, *texts, **options):
    model = getattr(transformers, auto_class).from_pretrained(folder).eval()
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(*texts, **options)
    names = ["input_ids"] + ["token_type_ids"] * (getattr(model.config, "type_vocab_size", 0) > 1)
    return model(**{name: torch.tensor([inputs[name]]) for name in names}).logits[0].detach()


@pytest.mark.parametrize("family", PROVEN)
def test_a_batch_of_texts_gets_the_logits_of_the_stock_class(family):
    folder = checkpoint(family, CLASSIFIER, ["a", "b", "c"])
    found = torch.tensor([list(row.values()) for row in ReadyClassifier(folder)(TEXTS).logits])
    expected = torch.stack([stock_logits(CLASSIFIER, folder, text) for text in TEXTS])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


# BART and GPT-J have no such class, and Qwen2 would not use the tiny tokenizer.
@pytest.mark.parametrize("family", [f for f in PROVEN if f not in ("bart", "gptj", "qwen2")])
def test_a_batch_of_sentences_gets_the_tags_of_the_stock_class(family):
    folder, sentences = checkpoint(family, TAGGER, TAGS), [text.split() for text in TEXTS]
    tags, scores = ReadyTagger(folder)([*sentences, []])
    for row, words in enumerate(sentences):
        logits = stock_logits(TAGGER, folder, words, is_split_into_words=True)[1:-1]
        best = logits.softmax(1).max(1)
        assert tags[row] == [TAGS[number] for number in best.indices]
        assert scores[row] == pytest.approx(best.values.tolist(), abs=1e-4)
    assert tags[-1] == []


def test_multi_label_and_regression_checkpoints():
    folder = checkpoint("bert", CLASSIFIER, list("abcd"), problem_type="multi_label_classification")
    outputs, logits = ReadyClassifier(folder)(TEXTS), stock_logits(CLASSIFIER, folder, TEXTS[0])
    assert outputs.predicted[0] == [label for label, z in zip("abcd", logits, strict=True) if z > 0]
    assert list(outputs.probabilities[0].values()) == pytest.approx(logits.sigmoid().tolist(), 1e-3)
    folder = checkpoint("roberta", CLASSIFIER, ["score"])
    expected = stock_logits(CLASSIFIER, folder, "the key", "is brass").item()
    assert ReadyClassifier(folder)([("the key", "is brass")]).predicted == [
        pytest.approx(expected, 1e-3)
    ]


def test_an_nli_checkpoint_classifies_by_label_names():
    folder = checkpoint("bert", CLASSIFIER, ["contradiction", "ENTAILMENT", "neutral"])
    settings = FP32 | {"ENCODER": folder, "LABELS": ["key", "fair"]}
    found = build_model("classify_pretrained", settings, outputs=["probabilities"])(TEXTS)[2]
    stock = transformers.pipeline("zero-shot-classification", folder)(TEXTS[2], ["key", "fair"])
    assert found == pytest.approx(dict(zip(stock["labels"], stock["scores"], strict=True)), 1e-3)


def test_the_end_of_a_long_text_counts():
    model = ReadyClassifier(checkpoint("bert", CLASSIFIER, ["a", "b"]))
    first, second = model(["filler " * 900 + end for end in ("key", "fair")]).logits
    assert first != second


@pytest.mark.parametrize(
    ("config", "auto_class", "settings", "message"),
    [
        ("classify_pretrained", TAGGER, {}, "not trained to classify texts"),
        ("ner_pretrained", CLASSIFIER, {}, "not trained to tag words"),
        ("classify_pretrained", "AutoModel", {}, "it is a BertModel"),
        ("classify_pretrained", CLASSIFIER, {"LABELS": ["x", "y"]}, "no label for entailment"),
    ],
)
def test_a_checkpoint_of_another_task_is_refused(config, auto_class, settings, message):
    with pytest.raises(UserError, match=message):
        build_model(config, settings | {"ENCODER": checkpoint("bert", auto_class, ["a", "b"])})


def test_labels_that_the_checkpoint_lacks_are_not_scored_as_errors():
    settings = {"ENCODER": checkpoint("bert", CLASSIFIER, ["NEG", "POS"])}
    rows = [{"text": "the key", "label": label} for label in (0, 1)]
    with pytest.raises(UserError, match="knows no label"):
        evaluate_model("classify_pretrained", settings, test=rows)
    settings["chainer.classifier.rename"] = {"NEG": 0, "POS": 1}
    assert evaluate_model("classify_pretrained", settings, test=rows)["test"]["accuracy"] == 50


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "electra", "bart"])
def test_a_classifier_keeps_the_rows_of_shared_labels(family):
    folder = checkpoint(family, CLASSIFIER, ["c", "unused", "A"])
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, "abca", strict=True)]
    settings = FP32 | BARELY | {"ENCODER": folder, "chainer.out": ["logits"]}
    [found] = train_model("classify_transformer", settings, train=rows)(["the fair"])
    c, _, a = stock_logits(CLASSIFIER, folder, "the fair").tolist()
    assert (found["a"], found["c"]) == pytest.approx((a, c), abs=1e-3)


def test_a_tagger_keeps_the_rows_of_shared_tags():
    folder, words = checkpoint("bert", TAGGER, TAGS), TEXTS[1].split()
    write("a.iob", "".join(f"{word}\t{tag}\n" for word, tag in zip(words, TAGS, strict=False)))
    settings = FP32 | BARELY | {"ENCODER": folder, "chainer.out": ["predicted_ner"]}
    ready = ReadyTagger(folder)([words]).tags
    assert train_model("ner_transformer", settings, train="a.iob")([words]) == ready
    settings["chainer.tagger.featurizer.encoder.keep_head"] = False
    assert train_model("ner_transformer", settings, train="a.iob", overwrite=True)([words]) != ready


def test_entities_end_where_a_reader_would_end_them():
    text = "Angela  Merkel’s trip to the U.S., i.e. Oslo."
    [words] = entity_tokenizer([text])
    assert words == [
        "Angela",
        "Merkel",
        "’s",
        "trip",
        "to",
        "the",
        "U.S.",
        ",",
        "i.e.",
        "Oslo",
        ".",
    ]
    tags = ["B-PER", "I-PER", *"OOOO", "B-LOC", *"OOOO"]
    [[person, place]] = entity_spans([text], [words], [tags], [[1.0, 0.5] + [1.0] * 9])
    assert person == {
        "text": "Angela  Merkel",
        "label": "PER",
        "start": 0,
        "end": 14,
        "score": 0.75,
    }
    assert text[place["start"] : place["end"]] == "U.S."


@given(st.text("aA.'s -\n杭😀\u0301\u200b"))
def test_each_word_is_found_in_order_and_nothing_visible_is_lost(text):
    [words] = entity_tokenizer([text])
    [spans] = entity_spans([text], [words], [["B-X"] * len(words)], [[1.0] * len(words)])
    assert [text[span["start"] : span["end"]] for span in spans] == words
    assert sum(map(str.isalpha, text)) == sum(map(str.isalpha, "".join(words)))
