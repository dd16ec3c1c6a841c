from pathlib import Path

import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from components.embeddings.metrics import HyponymAuc, HyponymLoss, PairCoverage
from components.embeddings.word_pairs import WordPairsReader
from components.text.number_metrics import Spearman
from pipeline import UserError, evaluate_model, train_model
from tests.support import language
from tests.support.language import write

CATEGORIES = "дүрсэ\tарhан\nдүрсэ\tАрһан\nдүрсэ\tэрдэм\nном\tэрдэм\nНом\tбэшэг\n"


def pairs(content):
    return [tuple(r.values.values()) for r in WordPairsReader().read(write("list.txt", content))]


@pytest.mark.parametrize(
    "content",
    [
        CATEGORIES,
        "\ufeffMy list\r\n\r\nCategory;Word\r\n" + CATEGORIES.replace("\t", "; ") + ";\n",
        CATEGORIES.replace("\t", " "),
        "word,category\n"
        + "".join(",".join(r.split()[::-1]) + "\n" for r in CATEGORIES.splitlines()),
    ],
)
def test_a_word_is_paired_once_and_related_by_any_category(content):
    assert pairs(content) == [
        ("арhан", "эрдэм", True, None),
        ("бэшэг", "эрдэм", True, None),
        ("арhан", "бэшэг", False, None),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "# a comment\ncat\tdog\t7.5\ninfinity\tice cream\t1\n",
        "Word 1;Word 2;Human (mean)\ncat;dog;7,5\ninfinity;ice cream;1\n",
        "A,POS,B,Rater 1,Mean\ncat,n,dog,2,7.5\ninfinity,n,ice cream,3,1\n",
        ",word1,word2,POS,score,sd\n0,cat,dog,N,7.5,2\n1,infinity,ice cream,N,1,3\n",
    ],
)
def test_ratings(content):
    assert pairs(content) == [("cat", "dog", None, 7.5), ("infinity", "ice cream", None, 1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("cat\tanimal\ndog\tanimal\nsaw\ttool\n", "3 categories and 2 words"),
        ("a\tb\na\tc\nd\n", "line 3: expected 2 cells"),
        ("w1,w2,score\na,b,n/a\nc,d,1\n", "line 2: expected 3 cells with a rating"),
        ("a\tb\t1\t2\nc\td\t3\t4\n", "can't tell which of its columns"),
        ("category,word,count\na,b,1\n", "can't tell which of its columns"),
        ("a\tb\t1\nc\td\thigh\n", "line 2: expected 3 cells with a rating"),
    ],
)
def test_what_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        pairs(content)


def test_the_loss_weighs_both_kinds_alike_and_leaves_out_what_is_not_covered():
    related, cosine = [True, False, False, False, True], [0.6, 0.3, -0.9, 0.0, None]
    assert HyponymLoss()(related, cosine).value == pytest.approx((0.4 + 0.1) / 2)
    assert PairCoverage()(cosine) == 80
    assert HyponymLoss()(related[1:], cosine[1:]) is Spearman()([None] * 5, cosine) is None


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([-0.5, 0, 0.25, 1]))))
def test_auc_equals_scikit_learns(rows):
    related, cosine = zip((True, 0.25), (False, 0), *rows, strict=True)
    assert HyponymAuc()(related, cosine).value == pytest.approx(roc_auc_score(related, cosine))


def test_spearman_equals_gensims(cli):
    ratings = datapath("wordsim353.tsv")
    corpus = write("news.txt", Path(datapath("lee_background.cor")).read_bytes())
    options = ["--set", "chainer.vectors.size=20", "--set", "chainer.vectors.min_count=3"]
    scores = cli(
        "train", "vectors", "--train", corpus, "--test", ratings, *options, "--json"
    ).json()
    cli("export", "runs/vectors", "out")
    theirs = KeyedVectors.load_word2vec_format("out/vectors.txt")
    _, correlation, missing = theirs.evaluate_word_pairs(ratings)
    assert scores["wordsim353"]["spearman"] == pytest.approx(correlation.statistic, abs=1e-3)
    assert scores["wordsim353"]["pair_coverage"] == pytest.approx(100 - missing)


def test_runs_are_compared_only_on_the_same_pairs(cli):
    settings = {
        "data.train.corpus.source": str(write("corpus.txt", language.text(100))),
        "data.test.words.source": str(write("topics.tsv", language.categories())),
        "data.test.words.fraction": 1,
        "chainer.vectors.size": 4,
    }
    many = train_model("vectors", settings, run_dir="many").scores["words"]
    few = train_model("vectors", settings | {"chainer.vectors.min_count": 22}, run_dir="few")
    assert 0 < few.scores["words"]["pair_coverage"] < many["pair_coverage"]
    cli("report", "many", "--against", "few").fails_with("same examples")
    alike = evaluate_model("many", {"chainer.similarity.also_in": ["few"]})["words"]
    assert alike["pair_coverage"] == few.scores["words"]["pair_coverage"]
