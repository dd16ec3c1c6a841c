"""Every shipped config, trained for two steps at the smallest size on model-written data.

`python -m tests.support.shipped` stores those runs as the sample of a new format version.
"""

import contextlib
import json
import tarfile
import tempfile
from pathlib import Path

import pytest

from pipeline import ROOT, train_model
from pipeline.config.extending import shipped_configs
from pipeline.config.overrides import Overrides
from pipeline.contracts import to_json
from pipeline.runs.manifest import FORMAT_VERSION
from pipeline.runs.targets import load_config
from tests.support import dialogues, language, tiny
from tests.support.language import write

STORED = Path(ROOT, "tests", "stored_runs")
NAMES = sorted(shipped_configs())

INPUTS = {
    "context": ["Анна пила собака бегает.", "Oslo hosts the fair."],
    "question": ["собака бегает", "What is the key"],
    "text": ["Анна кошка бе", "пила лопата "],
    "pair": [["Анна кошка", "бе"], ["пила", "лопата "]],
    "words": ["Anna founded Acme.", "Иван Петров кошка бегает ."],
    "word": ["кошка", "пила"],
    "schema": [dialogues.SCHEMA] * 2,
    "dialogue": dialogues.without_labels(dialogues.sample(2, 2)),
}
_SMALL = {"size": 4, "units": 4, "letter_size": 4, "layers": 1, "up_to_layer": 1}
_SMALL |= {"trees": 3, "min_count": 1}
# The configs that build on another one's run.
_SOURCES = {
    "odqa": {"READER": "reader_en"},
    "odqa_cascade": {"STUDENT": "ranker_student", "READER": "reader_squad2_sberquad"},
    "pos_pretrained": {"SOURCE": "lm_flair"},
    "qa_pretrained": {"ENCODER": "demo"},
    "ranker_student": {"TEACHER": "ranker_mbert"},
    "reader_en": {"ENCODER": "demo"},
    "reader_multilingual": {"ENCODER": "demo"},
}
_READY_HEADS = {
    "classify_pretrained": ("AutoModelForSequenceClassification", list(language.TOPICS)),
    "ner_pretrained": ("AutoModelForTokenClassification", ["O", "B-PER", "I-PER"]),
}


def train_all():
    """Into runs/ of the working folder. Returns each one's outputs for INPUTS."""
    encoder, gpt = tiny.encoder("bert", Path("made/bert"), 4), tiny.gpt(Path("made/gpt"), 4)
    vectors = str(write("made/vectors.txt", "кошка 1 0\nпила 0 1\nсобака 2 1\n"))
    sources = {"train": _sources("train", 0), "test": _sources("test", 1)}
    outputs = {}

    def train(name):
        if name in outputs:
            return
        variables = {"ENCODER": gpt if name == "lm_gpt2" else encoder, "VECTORS": vectors}
        if name in _READY_HEADS:
            variables["ENCODER"] = tiny.of_any_family(
                "bert", Path("made", name), *_READY_HEADS[name]
            )
        unused = {"ENCODER"} if name == "ranker_student" else set()  # it has its teacher's
        variables = {
            key: variables[key]
            for key in variables.keys() & load_config(name).variables.keys() - unused
        }
        for variable, source in _SOURCES.get(name, {}).items():
            train(source)
            variables[variable] = f"runs/{source}"
        loaded = load_config(name, Overrides(variables))
        tree = loaded.dump()
        for split, by_reader in sources.items():
            for entry in tree["data"].get(split, {}).values():
                kind = "ratings" if entry.get("label_type") == "number" else entry["class_name"]
                entry |= {"source": by_reader[kind], "without": None}
        tree["train"]["precision"] = "fp32"
        if loaded.model_step and loaded.sets("train"):
            tree["train"]["max_steps"] = 2
            tree["data"]["holdout"] = 0.02 if loaded.holdout is None else loaded.holdout
        config = write(f"{name}.json", json.dumps(_shrunk(tree)))
        outputs[name] = predictions(train_model(config))

    for name in NAMES:
        train(name)
    return outputs


def inputs_of(model, inputs=INPUTS):
    """The rankers take pairs, though the sample of format 1 gave them single texts."""
    if model.run_dir.name.startswith("ranker") and "pair" in inputs:
        return {"text": inputs["pair"]}
    return {name: inputs[name] for name in model.inputs}


def predictions(model, inputs=INPUTS):
    return json.loads(to_json(model(**inputs_of(model, inputs))))


def nearly(value):
    """Another machine, or another batch, may round otherwise."""
    if isinstance(value, dict):
        return {key: nearly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(nearly, value)]
    return pytest.approx(value, rel=1e-3, abs=1e-5) if isinstance(value, float) else value


def _sources(name, seed):
    lines = [line for line in language.text(12, seed).splitlines() if len(line.split()) > 4]
    rows = [(line, line[-14:], line.split()[0]) for line in lines]
    questions = tiny.write_questions(f"made/{name}.jsonl", rows)
    files = {
        "squad_reader": questions,
        "document_reader": questions,
        "qa_pairs_reader": questions,
        "sgd_reader": dialogues.folder(f"made/{name}", dialogues.sample(3, seed)),
        "text_reader": write(f"made/{name}.txt", language.text(30, seed + 2)),
        "conllu_reader": write(f"made/{name}.conllu", language.conllu(8, seed)),
        "iob_reader": write(f"made/{name}.iob", language.iob(8, seed)),
        "entity_reader": write(f"made/{name}.iob", language.iob(8, seed)),
        "ratings": write(f"made/{name}.ratings.csv", language.ratings(12, seed)),
        "table_reader": write(f"made/{name}.csv", language.table(12, seed)),
        "relation_reader": write(f"made/{name}.json", language.relations(8, seed)),
        "word_pairs_reader": write(f"made/{name}.tsv", language.categories()),
    }
    return {reader: str(path) for reader, path in files.items()}


def _shrunk(tree):
    if isinstance(tree, dict):
        return {k: _SMALL.get(k) or _shrunk(v) for k, v in tree.items() if v is not None}
    return [*map(_shrunk, tree)] if isinstance(tree, list) else tree


if __name__ == "__main__":
    archive = STORED / f"format-{FORMAT_VERSION}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        expected = {"inputs": INPUTS, "outputs": train_all()}
        write("runs/expected.json", json.dumps(expected))
        with tarfile.open(archive, "x:xz") as file:  # a released sample is never replaced
            file.add("runs")
