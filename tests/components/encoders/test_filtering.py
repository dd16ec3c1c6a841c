import json
from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from components.encoders.transformer.filtering import FilteredEncoder
from pipeline import UserError, build_model, train_model
from pipeline.config.overrides import Overrides
from pipeline.runs.targets import load_config
from tests.support import tiny, toy

CORPUS = "What is the key? The key is brass now.\n"


def filtered(name, text=CORPUS, **options):
    Path("corpus.txt").write_text(text, encoding="utf-8")
    Path("cut").mkdir(exist_ok=True)
    return FilteredEncoder(name, [Path("corpus.txt")], **options).write(Path("cut"))


def tokenizers(name):
    return [transformers.AutoTokenizer.from_pretrained(folder) for folder in (name, "cut")]


def pieces(tokenizer, *texts):
    return tokenizer.convert_ids_to_tokens(tokenizer(*texts).input_ids)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_stock_transformers_gives_the_same_outputs_on_kept_tokens(encoders, family):
    filtered(encoders[family])
    old, new = tokenizers(encoders[family])
    assert len(new) < len(old)
    pairs = (["What is the key?", "Zq"], ["The key is brass now.", "key 42!"])
    outputs = [
        transformers.AutoModel.from_pretrained(folder)(
            **words(*pairs, padding=True, return_tensors="pt")
        )
        for folder, words in ((encoders[family], old), ("cut", new))
    ]
    torch.testing.assert_close(outputs[0][0], outputs[1][0], rtol=0, atol=0)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_any_text_of_kept_tokens_splits_as_before_and_the_script_has_no_unknown(encoders, family):
    filtered(encoders[family])
    old, new = tokenizers(encoders[family])
    kept = set(new.get_vocab())

    @settings(suppress_health_check=list(HealthCheck))
    @given(
        st.lists(st.sampled_from([*tiny.WORDS[:-1], *"abkeyZ7?", " ", " "]), max_size=8).map(
            "".join
        )
    )
    def check(text):
        assert new.unk_token not in pieces(new, text)
        assert pieces(new, text) == pieces(old, text) or not kept.issuperset(pieces(old, text))

    check()


def test_a_quotation_does_not_bring_its_script_and_rare_tokens_can_go(encoders):
    facts = filtered(encoders["bert"], CORPUS * 20 + "Oslo Я", min_count=2)
    kept = tokenizers(encoders["bert"])[1].get_vocab().keys()
    assert kept >= {"[MASK]", "brass", "Q", "##q", "7", "。"}
    assert not kept & {"Oslo", "Я", "##ж", "杭"}
    assert facts["scripts"] == "LATIN"


def test_an_output_layer_is_cut_with_the_table(encoders):
    model = transformers.AutoModelForMaskedLM.from_pretrained(encoders["bert"]).eval()
    torch.nn.init.normal_(model.get_output_embeddings().bias)
    model.save_pretrained("masked")
    tiny.tokenizer("bert").save_pretrained("masked")
    filtered("masked")
    old, new = tokenizers("masked")
    before = model(**old("the [MASK]", return_tensors="pt")).logits
    after = transformers.AutoModelForMaskedLM.from_pretrained("cut")(
        **new("the [MASK]", return_tensors="pt")
    )
    kept = old.convert_tokens_to_ids(new.convert_ids_to_tokens(range(len(new))))
    torch.testing.assert_close(after.logits, before[..., kept])


def test_a_config_trains_on_it_and_its_run_needs_neither_corpus_nor_cache(encoders, cli):
    Path("mirror/xquad").mkdir(parents=True)
    Path("mirror/xquad/xquad.de.json").write_text(json.dumps({"data": ["Oslo hosts"]}))
    Path("mine.txt").write_text(CORPUS)
    encoder = {"class_name": "filtered_encoder", "name": encoders["bert"]}
    overrides = {"ENCODER": encoder | {"corpora": ["mine.txt", "xquad:de"]}, "train.max_steps": 2}
    asked = (["Oslo hosts the fair."], ["What?"])
    answers = train_model("demo", overrides)(*asked)
    assert "fewer" in toy.manifest("runs/demo")["models"]["reader.encoder"]["parameters"]
    saved = transformers.AutoTokenizer.from_pretrained("runs/demo/model/reader").get_vocab()
    assert ("Oslo" in saved, "brass" in saved, "fair" in saved) == (True, True, False)
    assert len(list(Path("cache/derived").glob("*/"))) == 1
    Path("mine.txt").write_text("fair")
    with pytest.raises(UserError, match="contents have changed"):
        build_model("demo", overrides)
    for gone in ("mine.txt", "cache", "mirror"):
        Path(gone).rename(f"old-{gone}")
    assert build_model("runs/demo")(*asked) == answers


def test_mistakes_are_named(encoders):
    with pytest.raises(UserError, match="holds no words"):
        filtered(encoders["bert"], "1 2 3\n")
    encoder = {"class_name": "filtered_encoder", "name": "x", "corpora": ["squad:trian"]}
    with pytest.raises(UserError, match="Did you mean 'train'"):
        load_config("demo", Overrides({"ENCODER": encoder}))


def test_a_real_reader_keeps_its_answers(real_reader):
    context, question = "The lighthouse is kept by Samuel Birch.", "Who keeps the lighthouse?"
    Path("corpus.txt").write_text(f"{context}\n{question}")
    encoder = {"class_name": "filtered_encoder", "name": real_reader, "corpora": ["corpus.txt"]}
    results = [
        build_model("qa_pretrained", {"ENCODER": name})([context], [question])
        for name in (real_reader, encoder)
    ]
    assert results[0] == results[1]
    assert results[1][0] == ["Samuel Birch"]
