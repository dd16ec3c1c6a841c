import hashlib
import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from components.encoders.featurizer_with_heads import Instance
from components.encoders.layers.lstm import LstmLayer
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.options import FineTuningOptions
from components.encoders.words.combining import Lstm, Neighbours
from components.encoders.words.features import WordFeatures
from components.encoders.words.subwords import TransformerWords
from components.tagging.heads import CrfHead, TagHead
from components.tagging.tagger import Tagger
from pipeline import Packing, Vectors, build_model, evaluate_model, train_model
from pipeline.config.overrides import Overrides
from pipeline.studies.sweep_file import load_sweep
from tests.support import language, tiny, toy
from tests.support.docs import blocks
from tests.support.language import write

SENTENCES = [
    ["Анна", "пила", "."],
    [],
    ["собака"],
    ["\u00ad", "я" * 5000, *["кошка", "бегает"] * 400],
]


@pytest.fixture
def treebank():
    return {
        "data.train.treebank.source": str(write("train.conllu", language.conllu(60))),
        "data.test.treebank.source": str(write("test.conllu", language.conllu(12, seed=1))),
        "train.epochs": 6,
        "train.batch_size": 8,
    }


def featurizers(encoders):
    def subwords(**more):
        encoder = {"class_name": "transformer", "name": encoders["bert"]}
        return {"class_name": "transformer_words", "encoder": encoder, **more}

    return {
        "affixes": {"class_name": "word_features"},
        "cnn": {"class_name": "char_cnn", "width": 4},
        "bilstm": {"class_name": "char_bilstm", "units": 16},
        "transformer": subwords(pooling="mean"),
        "frozen": {
            "class_name": "lstm",
            "units": 32,
            "layers": 2,
            "dropout": 0.1,
            "over": subwords(frozen=True, pooling="mean"),
        },
    }


@pytest.mark.parametrize("name", ["affixes", "cnn", "bilstm", "transformer", "frozen"])
def test_each_featurizer_learns_and_tags_alike_in_any_batch(name, treebank, encoders):
    settings = {"chainer.tagger.featurizer": featurizers(encoders)[name], "train.epochs": 12}
    model = train_model("pos_small", treebank | settings | {"train.learning_rate": 1e-2})
    assert model.scores["treebank"]["accuracy"] > (85 if name == "frozen" else 95)
    _, tags = model(SENTENCES)
    assert list(map(len, tags)) == list(map(len, SENTENCES))
    assert tags == [build_model("runs/pos_small")([sentence])[1][0] for sentence in SENTENCES]


@pytest.mark.parametrize("name", ["lstm", "neighbours", "transformer", "each word alone"])
def test_a_word_with_two_tags_is_told_by_its_context(name, encoders):
    affixes = {"class_name": "word_features"}
    featurizer = {
        "lstm": {"class_name": "lstm", "units": 16, "over": affixes},
        "neighbours": {"class_name": "neighbours", "over": affixes},
        "transformer": featurizers(encoders)["transformer"],
        "each word alone": affixes,
    }[name]
    settings = {
        "chainer.tagger.featurizer": featurizer,
        "chainer.tagger.head.class_name": "tag_head",
    }
    for split, count in (("train", 80), ("test", 20)):
        treebank = write(f"{split}.conllu", language.with_a_homograph(count, seed=count))
        settings[f"data.{split}.treebank.source"] = str(treebank)
    settings |= {"train.epochs": 15, "train.batch_size": 8, "train.learning_rate": 5e-3}
    accuracy = train_model("pos_small", settings).scores["treebank"]["accuracy"]
    assert accuracy < 90 if name == "each word alone" else accuracy > 97


def test_pos_best_from_the_command_line(treebank, cli, encoders):
    command = ["train", "pos_best", "--train", "train.conllu", "--test", "test.conllu", "--json"]
    scores = cli(*command, "--set", f"ENCODER={encoders['xlm-roberta']}").json()
    assert scores["test"]["accuracy"] == scores["test"]["macro_f1"] == 100
    assert cli("evaluate", "--predictions", "out", "--json").json() == scores
    assert Path("out/test.predictions.conllu").read_text() == Path("test.conllu").read_text()
    tokens, tags = build_model("runs/pos_best")(["Анна пила."])
    assert (tokens, tags) == ([["Анна", "пила", "."]], [["PROPN", "NOUN", "PUNCT"]])

    bare = Path("test.conllu").read_text()
    for tag in ("PROPN", "NOUN", "VERB", "PUNCT"):
        bare = bare.replace(tag, "_")
    write("bare.conllu", bare)
    result = cli("evaluate", "--test", "bare.conllu", "--predictions", "out", "--json")
    assert result.json() == {"bare": {"examples": 12}}
    assert Path("out/bare.predictions.conllu").read_text() == Path("test.conllu").read_text()
    cli("train", "pos_small", "--train", "bare.conllu", "--run-dir", "x").fails_with("no word")


def small_tagger(head=TagHead, **settings):
    tagger = Tagger(Lstm(WordFeatures(4, dropout=0), 4, dropout=0), head(), **settings)
    tagger.survey([["a", "b"]], [["A", "B"]])
    return tagger


@pytest.mark.parametrize("head", [TagHead, CrfHead])
def test_the_push_raises_the_loss_however_the_batch_is_divided(head):
    batch, losses = [Instance(["a", "b"], [["A", "B"]]), Instance(["b"], [["B"]])], []
    for share in (0, 0.5):
        torch.manual_seed(0)
        tagger = small_tagger(head, adversarial=share)
        losses.append(tagger(batch).total.item())
        assert losses[-1] == pytest.approx(
            sum(tagger([instance]).total.item() for instance in batch)
        )
    assert losses[1] > losses[0]


def test_a_surer_second_opinion_prevails_and_both_learn():
    tagger = small_tagger(second_opinion=small_tagger())
    tagger([Instance(["a", "b"], [["A", "B"]])]).total.backward()
    assert all(weight.grad is not None for weight in tagger.parameters())
    with torch.no_grad():
        tagger.heads[0].projection.bias[0] = 5
        assert tagger.predict([["a"], []]) == [["A"], []]
        tagger.second_opinion.heads[0].projection.bias[1] = 10
        assert tagger.predict([["a"], []]) == [["B"], []]


def test_a_childs_second_opinion_is_saved_as_it_was_validated(treebank):
    brief = treebank | {"train.epochs": 1, "chainer.tagger.head.class_name": "tag_head"}
    train_model("pos_small", brief | {"train.learning_rate": 1e-4}, run_dir="child")
    write(
        "parent.yaml",
        """
        extends: pos_small
        data: {valid: {same: {class_name: conllu_reader, source: test.conllu}}}
        chainer:
          pipe:
            - {id: child, config_path: child}
            - {id: tagger, featurizer: {dropout: 0.9}, second_opinion: {ref: child}}
        """,
    )
    tested = train_model("parent.yaml", brief | {"train.max_steps": 3}).scores["treebank"]
    [validated] = toy.logged("runs/parent", "valid")
    assert validated["macro_f1"] == tested["macro_f1"] < 100


def test_neighbours_stay_within_their_sentence():
    inputs = Vectors(torch.tensor([[1.0], [2], [3]]), Packing([2, 1], torch.device("cpu")))
    found = Neighbours(WordFeatures(1)).read(inputs).values
    assert found.tolist() == [[0, 1, 2], [1, 2, 0], [0, 3, 0]]


def test_a_frozen_encoders_lower_half_reads_each_sentence_once(encoders):
    whole = Transformer(encoders["bert"], FineTuningOptions(packed=False)).eval()
    featurizer = TransformerWords(
        Transformer(encoders["bert"], FineTuningOptions(up_to_layer=1)), frozen=True
    )
    featurizer.survey([["key", "is"], [], ["brass"]])
    featurizer.encoder.forward = None
    ids = torch.from_numpy(whole.encode(["key is"])[0].ids).long()[None]
    expected = whole._network(ids, output_hidden_states=True).hidden_states[1][0, 1:3]
    torch.testing.assert_close(featurizer([["brass"], ["key", "is"]]).values[1:], expected)


def test_a_finished_tagger_can_train_on(treebank):
    train_model("pos_small", treebank | {"train.epochs": 1})
    assert train_model("pos_small", treebank, resume=True).scores["treebank"]["accuracy"] > 95


@pytest.mark.parametrize("method", ["ppmi", "svd"])
def test_frozen_vectors_tag_words_that_the_treebank_lacks(method, treebank):
    unseen = [s for s in language.conllu(150).split("\n\n") if "кошка" not in s]
    write("train.conllu", "\n\n".join(unseen))
    settings = {"data.train.corpus.source": str(write("raw.txt", language.text(400, seed=2)))}
    settings |= {"METHOD": method} | ({"chainer.vectors.size": 20} if method == "svd" else {})
    assert train_model("pos_lstm", treebank | settings).scores["treebank"]["accuracy"] > 95
    featurizer = build_model("runs/pos_lstm")._chain.component("tagger").featurizer.over
    lacking, known, unknown = featurizer.of_words(["кошка", "собака", "qqq"])
    assert torch.dist(lacking, known) < torch.dist(lacking, unknown)


def test_vectors_that_saw_a_later_test_set_are_told_of(treebank, cli):
    write("new.conllu", language.conllu(5, seed=2))
    settings = {"data.train.corpus.source": str(write("raw.txt", language.text(200, seed=2)))}
    settings |= treebank | {"chainer.vectors.size": 5, "train.epochs": 1}
    assert "too high" not in cli("train", "pos_lstm", *toy.set_options(settings)).err
    settings |= {"data.test.treebank.source": "new.conllu", "train.epochs": 2}
    assert "too high" in cli("train", "pos_lstm", "--resume", *toy.set_options(settings)).err
    assert "too high" in cli("evaluate").err


def test_the_majority_baseline_and_the_report_of_its_errors(treebank, cli):
    sources = {key: value for key, value in treebank.items() if key.startswith("data.")}
    assert train_model("pos_majority", sources).scores["treebank"]["accuracy"] == 100
    blind = train_model("pos_majority", sources | {"chainer.majority.by_word": False}, run_dir="b")
    tags = [tag for sentence in language.sentences(12, seed=1) for _, tag, _ in sentence]
    assert blind.scores["treebank"]["accuracy"] == pytest.approx(
        100 * tags.count("NOUN") / len(tags)
    )
    assert cli("report", "b").code == 0
    assert ".: NOUN, not PUNCT" in Path("b/report.html").read_text()


@pytest.mark.parametrize("config", ["ner_lstm", "ner_transformer"])
def test_entities(config, encoders):
    settings = {
        "data.train.entities.source": str(write("train.iob", language.iob(80))),
        "data.test.entities.source": str(write("test.iob", language.iob(12, seed=1))),
        "train.epochs": 10,
    }
    if config == "ner_transformer":
        settings |= {"ENCODER": encoders["xlm-roberta"], "train.learning_rate": 5e-3}
        settings |= {"train.head_learning_rate": 2e-2}
    scores = train_model(config, settings).scores
    assert scores["entities"]["entity_f1"] == scores["entities"]["entity_f1_PER"] == 100
    shutil.move(f"runs/{config}", "moved")
    assert evaluate_model("moved", predictions="out") == scores
    assert Path("out/entities.predictions.iob").read_text() == language.iob(12, seed=1) + "\n"


def test_the_lstm_equals_torchs_packed_one():
    layer, stock = LstmLayer(3, 4), nn.LSTM(3, 4, bidirectional=True)
    for suffix, lstm in zip(("", "_reverse"), layer.directions, strict=True):
        stock.load_state_dict({k + suffix: v for k, v in lstm.state_dict().items()}, strict=False)
    sequences = [torch.randn(length, 3) for length in (2, 5, 1)]
    states = layer(Vectors(torch.cat(sequences), Packing([2, 5, 1], torch.device("cpu"))))
    torch.testing.assert_close(states, torch.cat([stock(sequence)[0] for sequence in sequences]))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_each_word_gets_its_own_subwords_also_across_windows(family, encoders, monkeypatch):
    encoder = Transformer(encoders[family])
    featurizer, sentence = TransformerWords(encoder, "mean"), ["key", "Москва", "is", "brass"] * 30
    encoder.max_length = 32

    def token_ids(batch):
        assert max(len(encoding.ids) for encoding in batch) <= 32
        ids = torch.cat([torch.from_numpy(encoding.ids) for encoding in batch])
        return Vectors(ids[:, None], Packing([len(e.ids) for e in batch], ids.device))

    monkeypatch.setattr(encoder, "forward", token_ids)
    means = featurizer([sentence, ["now"]]).values[:, 0].tolist()
    tokens = encoder.tokenizer.tokenize(f" {word}" for word in [*sentence, "now"])
    assert means == pytest.approx([tokens[f" {word}"].ids.mean() for word in [*sentence, "now"]])


def test_the_published_tables_have_their_sizes():
    for name in ("bxr", "myv", "kpv"):
        write(f"lists/{name}.tsv", language.categories())
    vectors = load_sweep("vectors_table", Overrides({"LISTS": "lists"}))
    assert len(vectors.trials) == 3 * 3 * (1 + 4 * 3 + 3)
    assert len(load_sweep("pos_table", Overrides()).trials) == 10 * (len(vectors.trials) + 3)


def test_buryat_from_a_dump_in_wikimedias_format(treebank, cli):
    pages = [(f"Page {n}", 0, f"{{{{box}}}}{language.text(30, 9 + n)}") for n in range(10)]
    dump = write("mirror/wikipedia/bxrwiki-latest-pages-articles.xml.bz2", language.dump(pages))
    listed = (
        f"{hashlib.sha1(dump.read_bytes()).hexdigest()}  bxrwiki-20260101-pages-articles.xml.bz2"
    )
    write("mirror/wikipedia/bxrwiki-latest-sha1sums.txt", listed)
    settings = {"data.train.corpus.source": "wikipedia:bxrwiki", "chainer.vectors.size": 20}
    result = cli("train", "pos_lstm", *toy.set_options(treebank | settings), "--json")
    assert result.json()["treebank"]["accuracy"] > 95
    assert "train.corpus: 29" in result.err  # of 300 lines, less the repeated and the tested


def test_the_pages_examples(treebank):
    folds, with_vectors = blocks("tagging.md", "yaml")
    overrides = Overrides(files={"train": ["train.conllu"]})
    assert len(load_sweep(str(write("folds.yaml", folds)), overrides).trials) == 10
    write("vectors.txt", "кошка 1 0\nбегает 0 1\n")
    assert (
        train_model(write("mine.yaml", with_vectors), treebank).scores["treebank"]["accuracy"] > 95
    )
