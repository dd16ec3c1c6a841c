import json
from pathlib import Path

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from components.embeddings import corpus as corpus_module
from components.embeddings.corpus import Corpus
from components.embeddings.counting import Ppmi, Svd
from components.embeddings.glove import GloveLoss
from components.embeddings.word2vec import FastText, Sgns, default_epochs
from pipeline import UserError, build_model, evaluate_model, train_model
from tests.support import language, toy
from tests.support.language import write

LINES = [line.lower().split() for line in language.text(150).splitlines()]


def dense_counts(lines, words, weights):
    counts = np.zeros((len(words), len(words)))
    for line in lines:
        ids = [words.index(word) for word in line if word in words]
        for i, first in enumerate(ids):
            for j, second in enumerate(ids):
                if 0 < abs(i - j) <= len(weights):
                    counts[first, second] += weights[abs(i - j) - 1]
    return counts


def dense_ppmi(words, window, smoothing, shift):
    counts = dense_counts(LINES, words, [1] * window)
    joint, contexts = counts / counts.sum(), counts.sum(0) ** smoothing
    with np.errstate(divide="ignore"):
        pmi = np.log(joint / np.outer(joint.sum(1), contexts / contexts.sum()))
    return np.maximum(pmi - np.log(shift), 0)


def fitted(embedder, lines=LINES):
    embedder.fit(lines)
    return embedder


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=9), max_size=6), st.integers(1, 4))
def test_counts_equal_a_plain_loop_however_they_are_chunked(lines, chunk):
    corpus = Corpus([*lines, ["a", "a"]], str, min_count=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_module, "_PAIRS_AT_ONCE", chunk)
        counts = corpus.cooccurrences([1, 0.5, 0.25]).toarray()
    assert (counts == dense_counts([*lines, ["a", "a"]], corpus.words, [1, 0.5, 0.25])).all()


@pytest.mark.parametrize("settings", [(5, 0.75, 1), (2, 1, 1), (3, 0.5, 1.5)])
@pytest.mark.parametrize("weight", [0, 0.5, 1])
def test_ppmi_and_svd_equal_a_dense_calculation(settings, weight):
    window, smoothing, shift = settings
    table = fitted(Ppmi(window, 25, smoothing, shift)).table
    expected = dense_ppmi(table.words, *settings)
    assert len(table.words) < len({word for line in LINES for word in line})
    np.testing.assert_allclose(table.matrix.toarray(), expected, atol=1e-6)
    left, values, _ = np.linalg.svd(expected)
    expected = left[:, :6] * values[:6] ** weight
    vectors = fitted(Svd(6, window, 25, smoothing, shift, weight)).table.matrix
    np.testing.assert_allclose(vectors * np.sign((vectors * expected).sum(0)), expected, atol=1e-3)


def test_gloves_gradient_is_that_of_the_papers_loss():
    counts = Corpus(LINES, str, 1).cooccurrences([1, 1 / 2])
    sides = torch.randn(2, counts.shape[0], 5, requires_grad=True)
    x = torch.from_numpy(counts.toarray()).float()
    errors = sides[0] @ sides[1].T - x.clamp(min=1e-9).log()
    ((x / 10).clamp(max=1) ** 0.75 * errors**2 / 2).sum().backward()
    gradient = GloveLoss(counts, 10).gradient(sides.detach())
    torch.testing.assert_close(gradient, sides.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", ["ppmi", "svd", "cbow", "sgns", "fasttext", "glove"])
def test_each_method_learns_repeats_and_exports(method, cli):
    write("corpus.txt", language.text(600))
    write("topics.tsv", language.categories() + "tools\tнеизвестное\n")
    settings = {"METHOD": method} | ({} if method == "ppmi" else {"chainer.vectors.size": 6})
    if method in ("cbow", "sgns", "fasttext"):
        settings |= {"chainer.vectors.epochs": 20, "chainer.vectors.subsample": 0}
    command = ["train", "vectors", "--train", "corpus.txt", "--test", "topics.tsv", "--json"]
    scores = cli(*command, *toy.set_options(settings)).json()["topics"]
    assert scores["hyponym_auc"] > 0.95
    assert scores["pair_coverage"] == 100 * 105 / 120
    again = cli(*command, *toy.set_options(settings), "--run-dir", "again").json()["topics"]
    assert again == scores

    neighbours, similarities = build_model("runs/vectors")(["КОШКA", "qqq"])  # with a Latin A
    assert neighbours[0][0].startswith((*language.TOPICS["animals"][1:], "бега", "игра"))
    assert neighbours[1] == []

    assert cli("export", "runs/vectors", "out").out.split() == [
        "out/vectors.bin",
        "out/vectors.txt",
        "out/README.md",
    ]
    cli("export", "runs/vectors", "out").fails_with("not empty")
    for name in ("out/vectors.txt", "out/vectors.bin"):
        theirs = KeyedVectors.load_word2vec_format(name, binary=name.endswith("bin"))
        words, cosines = zip(*theirs.most_similar("кошка"), strict=True)
        assert list(words) == neighbours[0]
        assert cosines == pytest.approx(similarities[0], abs=1e-4)
    for source in ("out/vectors.txt", "out/vectors.bin", "runs/vectors"):
        changes = {"VECTORS": source, "data.test.words.source": "topics.tsv"}
        loaded = evaluate_model("vectors_from_file", changes | {"data.test.words.fraction": 1})
        assert loaded["words"] == pytest.approx(scores)


def test_fasttext_guesses_an_unknown_word_from_its_letters():
    embedder = fitted(FastText(size=6, min_count=1, epochs=30, subsample=0))
    unknown, same, other, nothing = embedder.vectors(["отвертками", "отвертка", "собака", "qqq"])
    assert embedder.row("отвертками") is None
    assert unknown @ same > unknown @ other
    assert not nothing.any()


def test_the_end_of_a_very_long_line_is_learned_too():
    line = [f"w{number % 50}" for number in range(10_000)] + ["end", "last"] * 500
    vectors = fitted(Sgns(size=4, subsample=0), [line]).vectors(["end"])
    assert np.linalg.norm(vectors) > 1  # it starts below 0.5


def test_a_small_corpus_is_told_what_would_fit():
    lines = [list("aaaabbbccd")]
    with pytest.raises(UserError, match="a size of at most 1 or a min_count of at most 1 or more"):
        fitted(Svd(size=3, min_count=3), lines)
    assert fitted(Svd(size=1, min_count=3), lines).table.matrix.shape == (2, 1)
    assert fitted(Svd(size=3, min_count=1), lines).table.matrix.shape == (4, 3)
    with pytest.raises(UserError, match="none has a context"):
        fitted(Ppmi(min_count=1), [["a"], ["b"], ["a"]])


def test_look_alike_spellings_share_one_entry(cli):
    write("corpus.txt", "кöр мунö сiйö\nкӧр мунӧ сійӧ Köln\n")
    options = toy.set_options({"METHOD": "ppmi", "chainer.vectors.min_count": 1})
    assert cli("train", "vectors", "--train", "corpus.txt", *options).code == 0
    saved = json.loads(Path("runs/vectors/model/vectors/words.json").read_text())
    assert saved["words"] == ["кӧр", "мунӧ", "сійӧ", "köln"]


def test_epochs_meant_for_an_embedder_are_not_ignored(cli):
    options = toy.set_options({"METHOD": "sgns", "train.epochs": 3})
    refused = cli("train", "vectors", "--train", write("corpus.txt", language.text(9)), *options)
    refused.fails_with("chainer.vectors.epochs")


def test_a_small_corpus_gets_more_passes():
    assert [default_epochs(tokens) for tokens in (10**4, 10**6, 10**9)] == [50, 25, 5]
    sources = {"data.train.corpus.source": str(write("corpus.txt", language.text(600)))}
    sources["data.test.words.source"] = str(write("topics.tsv", language.categories()))
    settings = sources | {
        "METHOD": "cbow",
        "chainer.vectors.size": 6,
        "data.test.words.fraction": 1,
    }

    def auc(more):
        return train_model("vectors", settings | more, overwrite=True).scores["words"][
            "hyponym_auc"
        ]

    assert auc({}) > auc({"chainer.vectors.epochs": 5}) + 0.1
