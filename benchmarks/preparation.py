"""Time and memory from the start of `train` to its first step, as the data grows."""

import argparse
import json
import tempfile
import time
from itertools import count, islice
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.processes import in_new_process, peak_memory
from components.text.formats.squad import read_questions


def write_questions(source: Path, path: Path, size: int) -> None:
    """`size` questions: copies of `source`, each copy's texts made distinct by a number."""
    questions = list(read_questions(source))
    paragraphs: dict[str, list[Any]] = {}
    for copy, entry in islice(((n, q) for n in count() for q in questions), size):
        answers = [{"text": text, "answer_start": start} for text, start in entry.answers]
        asked = {"id": f"{entry.id}-{copy}", "question": f"{entry.question} {copy}"}
        paragraphs.setdefault(f"{entry.context} {copy}", []).append(asked | {"answers": answers})
    article = {"paragraphs": [{"context": text, "qas": qas} for text, qas in paragraphs.items()]}
    path.write_text(json.dumps({"data": [article]}))


def measure(path: Path) -> tuple[float, int]:
    """Seconds until the first update would begin, imports included, and the peak bytes by then."""
    start = time.perf_counter()
    from pipeline import train_model
    from pipeline.training.updates import Updater

    settings = {"data.train.en.source": path, "data.train.ru": None, "data.test": None}
    with mock.patch.object(Updater, "update", side_effect=InterruptedError):
        try:
            train_model("squad_mbert_en_ru", settings, run_dir=path.with_suffix(""))
        except InterruptedError:
            return time.perf_counter() - start, peak_memory()
    raise AssertionError("training never began")


def main() -> None:
    """Print a line per size. The first, a tiny one, is the cost of the libraries and the model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a SQuAD file to multiply")
    parser.add_argument("--sizes", type=int, nargs="+", default=[130_000, 1_300_000])
    options = parser.parse_args()
    floor = 0
    with tempfile.TemporaryDirectory() as folder:
        for size in [100, *options.sizes]:
            path = Path(folder, f"{size}.json")
            write_questions(options.source, path, size)
            seconds, peak = in_new_process(measure, path)
            floor = floor or peak
            print(f"{size:>9,} questions: {seconds:5.1f} s, {(peak - floor) / 1e9:.2f} GB more")


if __name__ == "__main__":
    main()
