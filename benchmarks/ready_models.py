"""Ready models against transformers' `pipeline`: the same labels, and how fast."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from components.classification.table_reader import TableReader
from components.tagging.iob_reader import IobReader
from pipeline import build_model
from pipeline.runs.targets import load_config

BATCH_SIZE = 32
FP32 = {"train.precision": "fp32"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="texts, as `table_reader` takes them")
    parser.add_argument("entities", type=Path, help="sentences, as `iob_reader` takes them")
    parser.add_argument("--timed", type=int, default=500, help="how many of each are timed")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    texts = [record.values["text"] for record in TableReader().read(arguments.table)]
    sentences = [record.values["words"] for record in IobReader().read(arguments.entities)]
    texts = spread(texts, arguments.timed)

    stock = stock_pipeline("text-classification", "classify_pretrained")
    expected = [output["label"] for output in stock(texts)]
    for precision in ("fp32", "auto"):
        found = build_model("classify_pretrained", {"train.precision": precision})(texts)
        report_agreement(f"labels, {precision}", found, expected)
    report_speed("classify_pretrained", stock, texts, arguments.rounds)

    stock = stock_pipeline("ner", "ner_pretrained", aggregation_strategy="first")
    expected = stock_tags(stock, sentences)
    for precision in ("fp32", "auto"):
        model = build_model(
            "ner_pretrained", {"train.precision": precision}, outputs=["predicted_ner"]
        )
        report_agreement(
            f"tags, {precision}", [t for tags in model(sentences) for t in tags], expected
        )
    strings = [" ".join(words) for words in spread(sentences, arguments.timed)]
    report_speed("ner_pretrained", stock, strings, arguments.rounds)


def spread(items: list[Any], count: int) -> list[Any]:
    """`count` of the items, evenly from first to last."""
    return items[:: max(len(items) // count, 1)][:count]


def stock_pipeline(task: str, config: str, **options: str) -> Any:
    """transformers' pipeline for the config's encoder."""
    name = load_config(config).variables["ENCODER"]
    return transformers.pipeline(task, name, batch_size=BATCH_SIZE, **options)


def stock_tags(stock: Any, sentences: list[list[str]]) -> list[str]:
    """The tag of each word's first subword, by the stock class."""
    tags: dict[int, list[str]] = {}
    rows = sorted(range(len(sentences)), key=lambda row: len(sentences[row]))
    for start in range(0, len(rows), BATCH_SIZE):
        batch = rows[start : start + BATCH_SIZE]
        words = [sentences[row] for row in batch]
        inputs = stock.tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        with torch.no_grad():
            best = stock.model(**inputs).logits.argmax(2).tolist()
        for place, row in enumerate(batch):
            spans = (inputs.word_to_tokens(place, word) for word in range(len(sentences[row])))
            numbers = (best[place][span.start] if span else 0 for span in spans)
            tags[row] = [stock.model.config.id2label[number] for number in numbers]
    return [tag for row in range(len(sentences)) for tag in tags[row]]


def report_agreement(name: str, found: list[str], expected: list[str]) -> None:
    """Print how many of ours differ from the stock ones."""
    differing = sum(ours != theirs for ours, theirs in zip(found, expected, strict=True))
    print(f"{name}: {differing} of {len(expected):,} differ", flush=True)


def report_speed(
    config: str, stock: Callable[[list[str]], Any], texts: list[str], rounds: int
) -> None:
    """Print the median texts a second of each contender. They take turns."""
    contenders: dict[str, Callable[[list[str]], Any]] = {
        "ours": build_model(config),
        "ours, fp32": build_model(config, FP32),
        "pipeline": stock,
        "pipeline, sorted by length": lambda batch: stock(sorted(batch, key=len)),
    }
    speeds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            start = time.perf_counter()
            contender(texts)
            speeds[name].append(len(texts) / (time.perf_counter() - start))
    for name, values in speeds.items():
        print(f"{config}, {name}: {statistics.median(values):.0f} a second", flush=True)


if __name__ == "__main__":
    main()
