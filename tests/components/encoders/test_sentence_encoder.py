"""A sentence encoder's vectors are those of sentence-transformers."""

import json
from pathlib import Path

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from components.encoders.sentence_encoder import SentenceEncoder
from components.retrieval.vector_index import VectorIndex
from pipeline.contracts import SavedModel
from tests.support import tiny

TEXTS = ["The KEY is brass.", "  Oslo hosts the fair ", "杭州", ""]
PROMPTS = {"prompts": {"query": "What is ", "document": "now "}, "default_prompt_name": "query"}


def saved(family="bert", pooling="mean", include_prompt=True, dense=False, files=None, **settings):
    transformer = modules.Transformer(tiny.of_any_family(family, Path("plain")))
    layers = [transformer, modules.Pooling(16, pooling, include_prompt=include_prompt)]
    layers += [modules.Dense(16, 5), modules.Normalize()] if dense else []
    SentenceTransformer(modules=layers, device="cpu", **settings).save("model")
    if files:
        Path("model/sentence_bert_config.json").write_text(json.dumps(files))
    return str(Path("model").resolve())


def assert_equals_the_library(ours, name, texts=TEXTS, **options):
    theirs = SentenceTransformer(name, device="cpu")
    expected = theirs.encode(texts, normalize_embeddings=True, **options)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        *({"pooling": mode} for mode in ("cls", "max", "mean_sqrt_len_tokens", "weightedmean")),
        {"family": "llama", "pooling": "lasttoken"},
        {"pooling": "cls", "dense": True},
        {"files": {"do_lower_case": True, "max_seq_length": 64}},
        PROMPTS,
        PROMPTS | {"include_prompt": False},
    ],
    ids=str,
)
def test_it_follows_the_models_own_files_also_when_reloaded(settings):
    name = saved(**settings)
    encoder = SentenceEncoder(name)
    assert_equals_the_library(encoder.matrix(TEXTS), name)
    copy = Path("copy").resolve()
    copy.mkdir()
    encoder.save(copy)
    again = SentenceEncoder(SavedModel(copy))
    again.load(copy)
    assert (again.matrix(TEXTS) == encoder.matrix(TEXTS)).all()


def test_a_long_text_is_read_in_windows_of_the_length_that_the_model_knows():
    name = saved(files={"max_seq_length": 10})
    halves = ["the key is brass " * 2, "Oslo hosts the fair " * 2]
    mean = SentenceTransformer(name, device="cpu").encode(halves).mean(0)
    [whole] = SentenceEncoder(name).matrix(["".join(halves)])
    np.testing.assert_allclose(whole, mean / np.linalg.norm(mean), atol=1e-5)
    cut = SentenceEncoder(name, max_length=10).matrix(["".join(halves)])
    assert_equals_the_library(cut, name, ["".join(halves)])


def test_an_index_gives_questions_and_passages_their_own_prompts():
    name = saved(**PROMPTS)
    index = VectorIndex(SentenceEncoder(name))
    assert_equals_the_library(index.of_questions(TEXTS[:1]), name, TEXTS[:1], prompt_name="query")
    assert_equals_the_library(index.of_passages(TEXTS), name, prompt_name="document")


def test_e5_gets_the_prefixes_that_only_its_model_card_names(from_hub):
    name = from_hub("intfloat/e5-small-v2")
    index = VectorIndex(SentenceEncoder(name))
    assert_equals_the_library(index.of_questions(TEXTS[:1]), name, TEXTS[:1], prompt="query: ")
    assert_equals_the_library(index.of_passages(TEXTS[:1]), name, TEXTS[:1], prompt="passage: ")
