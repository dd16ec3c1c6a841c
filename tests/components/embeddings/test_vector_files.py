import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from components.embeddings.vector_file import VectorFile
from components.embeddings.word2vec_format import export, read_vectors
from components.encoders.word_vectors import VectorTable
from pipeline import UserError, build_model, train_model
from tests.support.language import write

ROWS = "route 66 1 0 0\nice cream 0 1 0.5\nice_cream 0 -1 0\nParis 0 0 2e0 \n7 1 1 1\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vec", "5 3\n" + ROWS),
        ("a.txt", ROWS),
        (
            "a.txt.gz",
            gzip.compress(("\ufeff5 3\n\n" + ROWS).replace("\n", "\r\n").encode(), mtime=0),
        ),
    ],
)
def test_keys_with_spaces_load_and_so_does_our_export(name, content):
    vectors = VectorFile(write(name, content))
    assert vectors.table.words == ["route 66", "ice cream", "ice_cream", "Paris", "7"]
    assert vectors.vectors(["route 66", "paris", "Rome"]).tolist() == [
        [1, 0, 0],
        [0, 0, 2],
        [0] * 3,
    ]
    vectors.export(Path())
    for exported in ("vectors.txt", "vectors.bin"):
        again = VectorFile(Path(exported))
        theirs = KeyedVectors.load_word2vec_format(exported, binary=exported.endswith("bin"))
        assert (again.table.matrix == vectors.table.matrix).all()
        assert (theirs.vectors == vectors.table.matrix).all()
        assert again.row("route 66") == 0


@pytest.mark.parametrize("name", ["theirs.txt", "theirs.bin"])
def test_gensims_files_load(name):
    theirs = KeyedVectors(4)
    theirs.add_vectors(["кӧр", "b", "c"], np.random.RandomState(0).randn(3, 4))
    theirs.save_word2vec_format(name, binary=name.endswith("bin"))
    table = VectorFile(Path(name), limit=2).table
    assert table.words == ["кӧр", "b"]
    assert (table.matrix == theirs.vectors[:2]).all()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "3 2\na 1 2\nb 1 2\n", "announces 3 vectors and holds 2"),
        ("a.txt", "2 2\na 1 2\nb 1\n", "line 3: expected a word and 2 numbers"),
        ("a.txt", "just some words\n", "line 1: expected a word and its numbers"),
        ("a.txt", "a 1 nan\n", "'a' is NaN"),
        ("a.txt", "\n", "holds no vectors"),
        ("a.bin", b"2 2\na \0\0\0\0\0\0\0\0\nb \0", "announces 2 vectors and holds 1"),
        ("a.bin", "2 2\na 0.12345 0.12345\nb 0.12345 0.12345\n", "it is text"),
        ("a.bin", (793712314).to_bytes(4, "little"), "fastText's own model"),
    ],
)
def test_what_is_refused(name, content, cause):
    with pytest.raises(UserError, match=cause):
        VectorFile(write(name, content)).row("a")


def test_a_run_outlives_the_file_and_its_config_follows_it():
    train_model("vectors_from_file", {"VECTORS": str(write("mine/a.txt", ROWS))})
    changed = {"VECTORS": str(write("mine/a.txt", "a 1 0\nb 1 1\n"))}
    assert build_model("vectors_from_file", changed)(["a"])[0] == [["b"]]
    shutil.rmtree("mine")
    neighbours, _ = build_model("runs/vectors_from_file")(["route 66"])
    assert len(neighbours[0]) == 4
    assert neighbours[0][0] == "7"


def test_a_blank_word_and_one_that_is_cut_within_a_letter_load_as_from_the_binary_file():
    cut = "порт".encode()[:-1]
    text = VectorFile(write("a.vec", b"3 1\n%s 1\n  2 \npier 3\n" % cut)).table
    binary = VectorFile(write("a.bin", b"1 1\n%s %s" % (cut, np.float32(1).tobytes()))).table
    assert text.words == [*binary.words, " ", "pier"]
    assert text.matrix.tolist() == [[1], [2], [3]]


@given(
    st.lists(st.text("aё7-.#", min_size=1), min_size=1, unique=True),
    st.sampled_from(["vectors.txt", "vectors.bin"]),
)
def test_an_export_is_read_back(words, name):
    table = VectorTable(words, np.random.default_rng(0).normal(size=(len(words), 3)).astype("f4"))
    export(table, Path())
    again = read_vectors(Path(name))
    assert (again.words, again.matrix.tolist()) == (words, table.matrix.tolist())
