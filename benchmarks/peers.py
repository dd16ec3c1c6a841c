"""Other libraries at our tasks, each in its best setting. docs/performance.md installs them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from components.classification.table_reader import TableReader
from pipeline import Columns
from pipeline.hardware import best_precision

Contender = Callable[[Columns], Callable[[], object]]
"""Takes inputs, does what is not timed, and returns what is."""

_MOST_TOKENS, _MOST_PADDING = 2048, 1.05


def openvino(encoder: str, auto_class: str, calibration: Columns | None = None) -> Contender:
    """It gets ready token ids in batches with hardly any padding, and decodes nothing.

    With `calibration`, NNCF makes it static int8.
    """
    import openvino as ov

    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)

    def batches(inputs: Columns, most_tokens: int) -> list[dict[str, np.ndarray]]:
        parts: list[list[list[int]]] = []
        for ids in sorted(
            tokenizer(*reversed(inputs.values()), truncation=True).input_ids, key=len
        ):
            is_alike = parts and len(ids) <= _MOST_PADDING * len(parts[-1][0])
            if not (is_alike and (len(parts[-1]) + 1) * len(ids) <= most_tokens):
                parts.append([])
            parts[-1].append(ids)
        return [dict(tokenizer.pad({"input_ids": part}, return_tensors="np")) for part in parts]

    stock = getattr(transformers, auto_class).from_pretrained(encoder).eval()
    example = dict(tokenizer(["a b c", "a"], padding=True, return_tensors="pt"))
    example.pop("token_type_ids", None)
    model = ov.convert_model(stock, example_input=example)
    if calibration:
        import nncf

        samples = batches(calibration, most_tokens=0)
        model = nncf.quantize(
            model,
            nncf.Dataset(samples),
            subset_size=len(samples),
            model_type=nncf.ModelType.TRANSFORMER,
        )
    compiled = ov.compile_model(model, "CPU")

    def prepare(inputs: Columns) -> Callable[[], object]:
        ready = batches(inputs, _MOST_TOKENS)
        return lambda: [compiled(batch) for batch in ready]

    return prepare


def sentence_transformers(encoder: str) -> Contender:
    """In bf16 where the machine has that."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(encoder, device="cpu")
    if best_precision(torch.device("cpu")) == "bf16":
        model.bfloat16()
    return _of_texts(model.encode)


def scikit_learn(table: Path) -> Contender:
    """The features and the SVM of `classify_tfidf`."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    rows = [record.values for record in TableReader().read(table)]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, letters), LinearSVC())
    model.fit([row["text"] for row in rows], [row["label"] for row in rows])
    return _of_texts(model.predict)


def udpipe(treebank: str, file: Path) -> Contender:
    """UDPipe 1's tagger, trained on that CoNLL-U text for parts of speech alone."""
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(treebank)
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    only_upos = "iterations=3;provide_lemma=0;provide_xpostag=0;provide_feats=0"
    arguments = ("morphodita_parsito", sentences, udpipe.Sentences(), "none", only_upos, "none")
    file.write_bytes(udpipe.Trainer.train(*arguments))
    model = udpipe.Model.load(str(file))

    def tag(sentences: Sequence[Sequence[str]]) -> str:
        pipeline = udpipe.Pipeline(model, "horizontal", "", "none", "conllu")
        return str(pipeline.process("\n".join(map(" ".join, sentences))))

    return _of_texts(tag)


def _of_texts(function: Callable[[Any], object]) -> Contender:
    return lambda inputs: lambda: function(*inputs.values())
