"""BM25 on many synthetic passages: the memory to index them, and the time of one question."""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline import build_model

WORDS, PASSAGE_WORDS, QUESTION_WORDS = 500_000, 100, 10
STEPS = [
    {"class_name": "passage_splitter", "in": ["document", "text"], "out": ["cut"]},
    {"class_name": "bm25", "fit_on": ["cut"], "in": ["question"], "out": ["hits"]},
    {"class_name": "passage_store", "fit_on": ["cut"], "in": ["hits"], "out": ["passages"]},
]


def main() -> None:
    """The words follow Zipf's law, so a question's commonest ones are in nearly every passage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=1_000_000)
    count, rng = parser.parse_args().passages, np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(WORDS)], object)

    def text(length: int) -> str:
        return " ".join(words[(WORDS ** rng.random(length)).astype(int) - 1])

    with TemporaryDirectory() as name:
        documents, config, run = (Path(name, entry) for entry in ("all.jsonl", "bm25.json", "run"))
        with documents.open("w") as file:
            file.writelines(json.dumps({"text": text(PASSAGE_WORDS)}) + "\n" for _ in range(count))
        data = {"train": {"all": {"class_name": "document_reader", "source": str(documents)}}}
        chainer = {"in": ["question"], "pipe": STEPS, "out": ["passages"]}
        config.write_text(json.dumps({"data": data | {"holdout": 0}, "chainer": chainer}))
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "pipeline", "train", config, "--run-dir", run], check=True
        )
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        print(f"indexing: {time.perf_counter() - began:.0f} s, {peak:.2f} GB at the peak")
        model, times = build_model(run), []
        for question in [text(QUESTION_WORDS) for _ in range(200)]:
            began = time.perf_counter()
            model([question])
            times.append(1000 * (time.perf_counter() - began))
        median, slow = np.quantile(times, [0.5, 0.95])
        print(f"a question: median {median:.1f} ms, 95% within {slow:.1f} ms")


if __name__ == "__main__":
    main()
