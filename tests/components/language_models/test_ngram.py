import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.lm import KneserNeyInterpolated

from components.language_models.ngram import NgramLm
from components.language_models.scores import Perplexity
from components.language_models.vocabulary import TextVocabulary
from pipeline import build_model
from tests.support import language
from tests.support.language import write

LINES = st.lists(st.lists(st.sampled_from("abcd"), max_size=6).map(" ".join), max_size=6)


def fitted(lines, min_count=1, **settings):
    vocabulary = TextVocabulary(min_count=min_count)
    vocabulary.fit(lines)
    model = NgramLm(vocabulary, **settings)
    model.fit(lines)
    return model


@given(LINES, st.text("abcz ", max_size=7), st.integers(2, 5), st.sampled_from([None, 0.3, 1.0]))
def test_the_probabilities_sum_to_one_and_none_is_zero(lines, text, order, discount):
    model = fitted([*lines, "a b"], order=order, discount=discount)
    [probabilities] = model.next_probabilities(text)
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities.min() > 0


@pytest.mark.parametrize("order", [2, 3, 4])
def test_it_equals_nltks(order):
    lines, others = language.text(40).splitlines(), language.text(6, seed=1).splitlines()
    ours = fitted(lines, min_count=6, order=order, discount=0.6)

    def padded(line):
        return ["<s>"] * (order - 1) + [str(n) for n in ours.vocabulary([line])[0][1:]]

    def ngrams(units):
        ends = range(order, len(units) + 1)
        return [tuple(units[end - n : end]) for end in ends for n in range(1, order + 1)]

    theirs = KneserNeyInterpolated(order, discount=0.6)
    theirs.fit(
        [ngrams(padded(line)) for line in lines], [u for line in lines for u in padded(line)]
    )
    scored = ours(others)
    assert sum(outcome.unknown for outcome in scored)
    for line, outcome in zip(others, scored, strict=True):
        longest = [ngram for ngram in ngrams(padded(line)) if len(ngram) == order]
        expected = sum(math.log(theirs.score(ngram[-1], ngram[:-1])) for ngram in longest)
        assert (outcome.log_probability, outcome.units) == (pytest.approx(expected), len(longest))


def test_perplexity_states_what_it_is_of():
    model = fitted(["a b", "a c", "a b"], min_count=2)
    scored = model(["a b", "a zzz b"])
    score = Perplexity()(scored)
    assert score.value == pytest.approx(
        np.exp(-sum(outcome.log_probability for outcome in scored) / 7)
    )
    assert score.parts == {"words": 7, "vocabulary": 4, "unknown_rate": pytest.approx(100 / 7)}


def test_from_a_text_file_to_completions(cli):
    write("text.txt", "The old library opens.\nThe old lion sleeps.\nThe old library shuts.\n" * 3)
    write("more.txt", "The old lion opens.\n")
    command = ["train", "lm_ngram", "--train", "text.txt", "--test", "more.txt"]
    assert cli(*command, "--set", "data.holdout=0", "--json").json()["more"]["perplexity"] > 1
    words, probabilities = build_model("runs/lm_ngram")(["the old ", "The old LI", "lio", "", "zz"])
    assert [ranked[:2] for ranked in words[:3]] == [["library", "lion"]] * 2 + [["lion"]]
    assert (words[3][0], words[4]) == ("the", [])
    assert probabilities[0][:2] == probabilities[1]

    assert cli(*command, "--set", "chainer.vocabulary.limit=3", "--run-dir", "small").code == 0
    cli("report", "small", "--against", "runs/lm_ngram").fails_with("same examples")


def test_a_corpus_own_unknown_marker_is_the_unknown_word():
    [scored] = fitted(["a <unk> b <unk>"] * 2)(["<unk> a <unk>"])
    assert (scored.units, scored.unknown, scored.basis.vocabulary) == (4, 2, 4)
