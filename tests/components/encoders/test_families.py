"""Each family of transformers equals its stock classes, or is refused with the reason."""

import json
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers

from components.classification.classifier import Classifier
from components.classification.head import ClassHead
from components.encoders.transformer import attention, running
from components.encoders.transformer.families import PROVEN, REFUSED
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.options import FineTuningOptions
from components.language_models.causal import CausalLm
from components.qa.bert_reader import BertReader
from components.qa.windows import QaWindows
from pipeline import UserError
from tests.support import tiny

TEXTS = ["the key", "Oslo hosts the fair now " * 4, "What is brass", "filler"]
UNPROVEN = ["mobilebert", "opt"]


def stock_outputs(auto_class, folder, encodings):
    """One text at a time, so that no padding is involved."""
    model = getattr(transformers, auto_class).from_pretrained(folder).eval()
    has_types = getattr(model.config, "type_vocab_size", 0) > 1
    for ids, type_ids in encodings:
        inputs = {"input_ids": ids} | ({"token_type_ids": type_ids} if has_types else {})
        yield model(**{name: torch.from_numpy(row).long()[None] for name, row in inputs.items()})


@pytest.mark.parametrize("family", [*PROVEN, *UNPROVEN])
def test_a_batch_gives_what_the_stock_class_gives_each_text_alone(family, tmp_path):
    folder = tiny.of_any_family(family, tmp_path / family)
    encoder = Transformer(folder).eval()
    batch = encoder.encode(TEXTS)
    expected = [output[0][0] for output in stock_outputs("AutoModel", folder, batch)]
    torch.testing.assert_close(encoder(batch).values, torch.cat(expected), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", [*PROVEN, *UNPROVEN])
def test_a_classifier_sees_the_end_of_its_text(family, tmp_path):
    model = Classifier(Transformer(tiny.of_any_family(family, tmp_path)), ClassHead("first"))
    model.survey(["the key", "is"], ["a", "b"])
    with model.inference():
        first, second = model.predict(["the key is brass", "the key is now"]).logits
    assert first != pytest.approx(second, abs=1e-6)


@pytest.mark.parametrize("family", [*PROVEN, *UNPROVEN])
def test_a_reader_gives_the_stock_logits_or_is_refused(family, tmp_path):
    if (
        family
        not in transformers.models.auto.modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES
    ):
        pytest.skip("transformers has no reader of this family")
    folder = tiny.of_any_family(family, tmp_path, "AutoModelForQuestionAnswering")
    reader, windows = BertReader(folder), QaWindows(folder)(TEXTS, ["What"] * len(TEXTS))
    with reader.inference():
        found = [logits for [logits] in reader.predict(windows)]
        batch = [question.encoding(0) for question in windows]
        stock = stock_outputs("AutoModelForQuestionAnswering", folder, batch)
        for logits, output in zip(found, stock, strict=True):
            expected = torch.stack([output.start_logits[0], output.end_logits[0]], 1)
            torch.testing.assert_close(torch.as_tensor(logits), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", [name for name in PROVEN if PROVEN[name].is_causal_lm])
def test_a_language_model_gives_the_stock_probabilities(family, tmp_path):
    folder = tiny.of_any_family(family, tmp_path, "AutoModelForCausalLM")
    model = CausalLm(folder)
    stock = transformers.AutoModelForCausalLM.from_pretrained(folder)
    expected = stock(torch.tensor([model.opening("the key")])).logits[0, -1].softmax(0)
    torch.testing.assert_close(torch.as_tensor(model.next_probabilities("the key")[0]), expected)


@pytest.mark.parametrize("family", [*PROVEN, "opt"])
def test_fewer_blocks_reload_as_they_were_or_are_refused(family, tmp_path):
    folder = tiny.of_any_family(family, tmp_path / "whole")
    if not (family in PROVEN and PROVEN[family].can_drop_blocks):
        with pytest.raises(UserError, match="blocks can't be dropped"):
            Transformer(folder, FineTuningOptions(layers=2))
        return
    encoder = Transformer(folder, FineTuningOptions(layers=2)).eval()
    encoder.save(tmp_path / "part")
    batch = encoder.encode(TEXTS)
    expected = [output[0][0] for output in stock_outputs("AutoModel", tmp_path / "part", batch)]
    torch.testing.assert_close(encoder(batch).values, torch.cat(expected), atol=1e-4, rtol=1e-4)
    assert len(encoder.pretrained_layers()) == 3


@pytest.mark.parametrize("family", REFUSED)
def test_a_refused_family_is_named_with_the_reason(family, tmp_path):
    folder = Path(tiny.of_any_family("bert", tmp_path))
    transformers.AutoConfig.for_model(family).save_pretrained(folder)
    with pytest.raises(UserError, match=f"of the family {family}, which can't be used: it"):
        Transformer(str(folder))


@pytest.mark.parametrize("family", ["bart", "flaubert"])
def test_dropout_turns_no_layerdrop_on(family, tmp_path):
    settings = Transformer(
        tiny.of_any_family(family, tmp_path), FineTuningOptions(dropout=0.2)
    )._network.config.to_dict()
    assert settings["dropout"] == settings["attention_dropout"] == 0.2
    assert {rate for name, rate in settings.items() if "layerdrop" in name} == {0}


def test_a_model_that_ships_only_a_sentencepiece_file(tmp_path):
    folder = Path(tiny.of_any_family("deberta-v2", tmp_path))
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text(json.dumps({"vocab_type": "spm"}))
    pieces = {
        "pad_piece": "[PAD]",
        "bos_piece": "[CLS]",
        "eos_piece": "[SEP]",
        "unk_piece": "[UNK]",
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_prefix=str(folder / "spm"),
        **{"vocab_size": 24, "pad_id": 0, "unk_id": 3, "minloglevel": 2} | pieces,
    )
    expected = sentencepiece.SentencePieceProcessor(str(folder / "spm.model")).encode("the fair")
    assert Transformer(str(folder)).encode(["the fair"])[0].ids.tolist() == [1, *expected, 2]


@pytest.mark.parametrize("packed", [True, False])
def test_a_device_without_fused_dropout_takes_the_plain_path(packed, encoders, monkeypatch):
    fused = torch.nn.functional.scaled_dot_product_attention

    def as_on_apples_gpu(*arguments, dropout_p=0.0, **options):
        assert not dropout_p
        return fused(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", as_on_apples_gpu)
    monkeypatch.setattr(attention, "one_by_one", attention.all_at_once)
    for module in (attention, running):
        monkeypatch.setattr(module, "lacks_fused_dropout", lambda device: True)
    encoder = Transformer(encoders["bert"], FineTuningOptions(packed, dropout=0.5)).train()
    batch = encoder.encode(TEXTS)
    assert not torch.equal(encoder(batch).values, encoder(batch).values)
