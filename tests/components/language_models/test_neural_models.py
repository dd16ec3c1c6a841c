import math
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from components.encoders.sentence_encoder import SentenceEncoder
from components.encoders.transformer.options import FineTuningOptions
from components.encoders.transformer.sources import locate
from components.encoders.transformer.tokenizer import Tokenizer
from components.encoders.transformer.vocabulary import extend
from components.encoders.words.characters import CharCnn
from components.language_models.causal import CausalLm
from components.language_models.completion import NextWords
from components.language_models.lstm import LstmLm
from components.language_models.masked import MaskedLm
from components.language_models.vocabulary import TextVocabulary
from pipeline import build_model, evaluate_model, train_model
from tests.support import language, tiny
from tests.support.language import write


@pytest.fixture
def corpus():
    test = {"class_name": "text_reader", "source": str(write("more.txt", language.text(20, 6)))}
    return {
        "data.train.corpus.source": str(write("text.txt", language.text(200, 5))),
        "data.test": {"more": test},
    }


@pytest.fixture
def treebank():
    return {
        "data.train.treebank.source": str(write("train.conllu", language.conllu(40))),
        "data.test.treebank.source": str(write("test.conllu", language.conllu(10, seed=1))),
        "train.batch_size": 8,
    }


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return tiny.gpt(tmp_path_factory.mktemp("gpt"))


def untrained(unit, direction):
    vocabulary = TextVocabulary(unit, min_count=1)
    vocabulary.fit(["a b ab", "ba c"])
    torch.manual_seed(0)
    return LstmLm(vocabulary, direction, units=8, layers=2, max_length=3).eval()


@pytest.mark.parametrize("unit", ["word", "character"])
def test_a_lines_probability_is_the_product_of_each_next_units(unit):
    model = untrained(unit, "forward")
    ids = model.vocabulary(["a zz ab c"])[0].tolist()
    rows = model.next_probabilities("", [ids[1:end] for end in range(1, len(ids))])
    with model.inference():
        scored = model.predict(["b", "a zz ab c"])[1]
    assert rows.sum(1) == pytest.approx(1, abs=1e-5)
    assert scored.log_probability == pytest.approx(np.log(rows[range(len(rows)), ids[1:]]).sum())
    stretches = list(model.instances("a zz ab c", random.Random(0)))
    assert [unit for stretch in stretches for unit in stretch.ids[1:]] == ids[1:]


def test_a_model_that_reads_letters_completes_after_an_unknown_word_as_it_scores():
    vocabulary = TextVocabulary("word", min_count=1)
    vocabulary.fit(["a b ab", "ba c"])
    model = LstmLm(vocabulary, units=8, inputs=CharCnn(size=8))
    model.survey(["a b ab", "ba c"])
    ids = vocabulary(["cab a"])[0][1:]
    rows = [*model.next_probabilities(""), *model.next_probabilities("cab", [[], ids[1:2]])]
    steps = [row[unit] for row, unit in zip(rows, ids, strict=True)]
    with model.inference():
        assert model.predict(["cab a"])[0].log_probability == pytest.approx(np.log(steps).sum())


def test_backward_is_forward_on_the_reversed_line():
    with torch.no_grad():
        [forward] = untrained("word", "forward").predict(["a b c"])
        [backward] = untrained("word", "backward").predict(["c b a"])
    assert forward.log_probability == pytest.approx(backward.log_probability)


def test_flairs_halves_each_see_the_word_and_one_side():
    featurizer = untrained("character", "both").featurizer
    plain, other_before, other_after, other_word = (
        featurizer([words]).values[1].chunk(2)
        for words in (["a", "ab", "c"], ["b", "ab", "c"], ["a", "ab", "b"], ["a", "bb", "c"])
    )
    alike = [
        [torch.allclose(a, b) for a, b in zip(plain, changed, strict=True)]
        for changed in (other_before, other_after, other_word)
    ]
    assert alike == [[False, True], [True, False], [False, False]]


def test_flair_is_pretrained_on_text_as_a_tagger_gives_it():
    assert TextVocabulary("character", spaced=True).split("A b,  (c).") == "a b , ( c ) ."
    assert TextVocabulary("character").split("A b,  (c).") == "a b, (c)."


def test_a_words_probability_in_a_character_model_includes_its_end():
    model = untrained("character", "forward")
    [words], [probabilities] = NextWords(model, count=3)(["c a"])
    assert words[0] == "a" and all(word.startswith("a") for word in words)
    ids = model.vocabulary(["c a"])[0]
    rows = model.next_probabilities("c", [[], ids[2:3], ids[2:4]])
    ends = rows[2, [0, model.vocabulary.units.index(" ")]].sum()
    assert probabilities[0] == pytest.approx(rows[0, ids[2]] * rows[1, ids[3]] * ends, rel=1e-4)


@pytest.mark.parametrize(("name", "most"), [("lm_lstm", 13), ("lm_char", 3)])
def test_an_lstm_learns_and_completes(name, most, corpus):
    settings = {"chainer.model.units": 32, "train.epochs": 10, "train.learning_rate": 2e-2}
    model = train_model(name, corpus | settings)
    assert 1 < model.scores["more"]["perplexity"] < most
    assert model(["собака кош"])[0][0][0] == "кошка"


@pytest.mark.parametrize(
    ("source", "frozen"),
    [
        ("lm_elmo", True),
        ("lm_elmo", False),
        ("lm_flair", True),
        ("pretrain_char_cnn", False),
        ("parser", True),
    ],
)
def test_a_tagger_learns_from_transferred_features_alone(source, frozen, corpus, treebank):
    settings = corpus | {"chainer.model.units": 32, "train.learning_rate": 2e-2}
    if not source.startswith("lm_"):
        settings = treebank if source == "parser" else corpus | {"data.test": None}
    train_model(source, settings | {"train.epochs": 4}, run_dir="source")
    only = {"class_name": "transferred", "source": {"ref": "source"}, "frozen": frozen}
    settings = {"SOURCE": "source", "chainer.tagger.featurizer.over": only, "train.epochs": 20}
    settings["chainer.tagger.featurizer.dropout"] = 0.1
    settings |= {} if frozen else {"train.layer_decay": 0.5, "train.unfreeze_every": 5}
    scores = train_model("pos_pretrained", treebank | settings).scores
    # Toy trees are chains, so a parser's states tell little of the tags: 85 with a GPU's dropout.
    least = 80 if source == "parser" and tiny.DEVICE.type != "cpu" else 90
    assert scores["treebank"]["accuracy"] > least
    shutil.rmtree("source")
    assert evaluate_model("runs/pos_pretrained") == scores


def test_the_causal_loss_equals_transformers_and_windows_score_each_token_once(gpt):
    model, stock = (
        CausalLm(gpt, max_length=16),
        transformers.AutoModelForCausalLM.from_pretrained(gpt),
    )
    ids = torch.tensor([model.opening("Oslo hosts the fair\n")])
    with model.inference():
        short, long = model.predict(["Oslo hosts the fair", "the key is brass " * 9])
        expected = stock(ids, labels=ids).loss.item()
    assert -short.log_probability / short.units == pytest.approx(expected, rel=1e-5)
    whole = model.opening("the key is brass " * 9 + "\n")
    stretches = list(model.instances("the key is brass " * 9, random.Random(0)))
    assert long.units == len(whole) - 1 > 32
    assert [token for stretch in stretches for token in stretch.gold] == whole[1:]
    assert [token for stretch in stretches for token in stretch.ids] == whole[:-1]


def test_a_causal_transformer_is_fine_tuned(gpt):
    write("text.txt", "".join(f"the key is brass {number}\n" for number in range(40)))
    settings = {"ENCODER": gpt, "data.train.corpus.source": "text.txt", "train.epochs": 20}
    train_model("lm_gpt2", settings | {"train.learning_rate": 1e-2})
    words, _ = build_model("runs/lm_gpt2")(["the key ", "the key is br"])
    assert [ranked[0] for ranked in words] == ["is", "brass"]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_masked_loss_equals_transformers(family, encoders):
    model = MaskedLm(encoders[family], mask_rate=0.5).eval()
    [masked] = model.instances("Oslo hosts Москва the fair now", random.Random(0))
    labels = torch.full((1, len(masked.ids)), -100)
    labels[0, masked.places] = torch.from_numpy(masked.gold).long()
    total, items = model([masked])
    model.encoder._network.set_attn_implementation("sdpa")
    expected = model.encoder._network(torch.from_numpy(masked.ids).long()[None], labels=labels).loss
    torch.testing.assert_close(total / items, expected)


def test_whole_words_are_masked_at_the_rate_and_half_of_the_pairs_are_true(encoders):
    model, rng = MaskedLm(encoders["bert"], next_sentence=True), random.Random(0)
    singles = [masked for _ in range(200) for masked in model.instances("Москва " * 10, rng)]
    assert {len(masked.places) for masked in singles} == {6, 12}
    assert np.mean([len(masked.places) for masked in singles]) == pytest.approx(9, abs=0.7)
    masks = np.concatenate([masked.ids[masked.places] == 4 for masked in singles])
    assert masks.mean() == pytest.approx(0.8, abs=0.04)
    [chinese] = model.instances("图书馆在杭州西边", rng)
    assert len(chinese.places) <= 2
    lines = [
        f"What is the key {'now ' * 9}{n}. Oslo hosts the fair {'now ' * 9}." for n in range(50)
    ]
    model.survey(lines)
    pairs = [masked.is_next for line in lines * 4 for masked in model.instances(line, rng)]
    assert 70 < pairs.count(True) < 130 and pairs.count(True) + pairs.count(False) == 200


def test_an_adapted_encoder_serves_another_task(corpus, treebank, encoders):
    settings = {"ENCODER": encoders["bert"], "chainer.model.next_sentence": True}
    write("text.txt", language.text(200, 5) + "Анна пила собака кошка лопата бегает волга. " * 9)
    fast = {"train.learning_rate": 5e-3, "train.epochs": 3}
    scores = train_model("lm_masked", corpus | settings | fast).scores["more"]
    assert math.log(scores["perplexity"]) < 0.7 * math.log(scores["perplexity_vocabulary"])
    changes = {"ENCODER": "runs/lm_masked", "train.epochs": 15, "train.frozen_layers": 1}
    assert (
        train_model("pos_transformer", treebank | fast | changes).scores["treebank"]["accuracy"]
        > 80
    )


KOMI = "Сійӧ вӧлі сӧмын — the key"


@pytest.mark.parametrize("family", [name for name in tiny.FAMILIES if name != "roberta"])
def test_missing_letters_are_added_and_known_text_reads_as_before(family, encoders, tmp_path):
    def read(model, text):
        with model.inference():
            [encoding] = model.encoder.encode([text])
            return encoding.ids.tolist(), model.encoder([encoding]).values

    model = MaskedLm(encoders[family], options=FineTuningOptions(new_letters=True))
    unknown, before = model.encoder.tokenizer.unknown_id, read(model, "Oslo hosts Москва")
    assert unknown in read(model, KOMI)[0]
    model.survey([f"{KOMI} {number}" for number in range(5)] + ["a rare ÿ"])
    model.save(tmp_path)
    stock = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert stock(KOMI).input_ids == read(model, KOMI)[0]
    for candidate in (model, MaskedLm(str(tmp_path))):
        assert unknown not in read(candidate, KOMI)[0] and unknown in read(candidate, "ÿ")[0]
        torch.testing.assert_close(read(candidate, "Oslo hosts Москва"), before)
        torch.testing.assert_close(read(candidate, "вӧл")[1], read(candidate, "вол")[1])
        with candidate.inference():
            [found], [other] = candidate.predict([KOMI]), model.predict([KOMI])
        assert found.log_probability == pytest.approx(other.log_probability)


@pytest.mark.parametrize(("family", "new_letters"), [("roberta", True), ("bert", False)])
def test_no_letter_is_added_to_a_tokenizer_of_bytes_or_against_the_config(
    family, new_letters, encoders
):
    model = MaskedLm(encoders[family], options=FineTuningOptions(new_letters=new_letters))
    before = model.checksum()
    model.survey([f"{KOMI} {number}" for number in range(5)])
    assert model.checksum() == before


def test_unknown_letters_stand_beside_the_scores_until_a_training_adds_them(encoders):
    for name, text in (("text.txt", language.text(60, 5)), ("a.conllu", language.conllu(20))):
        write(name, text.replace("о", "ö" if name == "text.txt" else "ӧ"))  # Latin, Cyrillic
    once = {"ENCODER": encoders["bert"], "train.epochs": 1}
    tagging = once | dict.fromkeys(
        ("data.train.treebank.source", "data.test.treebank.source"), "a.conllu"
    )

    def unknown_rate(settings):
        scores = train_model("pos_transformer", tagging | settings, overwrite=True).scores
        return scores["treebank"].get("unknown_token_rate")

    assert unknown_rate({}) is None
    assert "##ӧ" in Tokenizer(locate("runs/pos_transformer/model/tagger/featurizer/encoder")).ids
    as_published = {"chainer.tagger.featurizer.new_letters": False}
    assert unknown_rate(as_published) > 3
    train_model("lm_masked", once | {"data.train.corpus.source": "text.txt"})
    assert unknown_rate(as_published | {"ENCODER": "runs/lm_masked"}) is None


def test_new_tokens_take_no_id_of_a_vocabulary_with_gaps():
    apart = [{"id": 4, "content": "[NEW]"}]
    layout = {"model": {"type": "WordPiece", "vocab": {"a": 0, "b": 3}}, "added_tokens": apart}
    extend(layout, ["ӧ"])
    assert layout["model"]["vocab"] == {"a": 0, "b": 3, "[NEW]": 4, "ӧ": 5}


def test_an_adapted_sentence_encoder_pools_as_before(encoders):
    shutil.copytree(encoders["bert"], "before")
    Path("before/1_Pooling").mkdir()
    write("before/1_Pooling/config.json", '{"pooling_mode_cls_token": true}')
    MaskedLm("before").save(Path("after"))
    before, after, mean = (
        SentenceEncoder(name).matrix(["the key"]) for name in ("before", "after", encoders["bert"])
    )
    assert np.allclose(before, after, atol=1e-6) and not np.allclose(before, mean, atol=1e-3)
