"""The embedders' time and memory, against gensim used directly. Each runs in a new process."""

import argparse
import multiprocessing
import os
import random
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from gensim.models import Word2Vec

import registry
from components.text.formats.corpora import texts
from components.text.tokenizers import word_tokenizer

METHODS = ("svd", "glove", "sgns", "gensim-sgns", "cbow", "gensim-cbow")


def main() -> None:
    """Print each method's median over the rounds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="+", help="text files or folders")
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    found: dict[str, list[tuple[float, float, int]]] = {method: [] for method in options.methods}
    for _ in range(options.rounds):
        for method, rounds in found.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rounds.append(process.submit(fit, method, options.corpus, options.tokens).result())
    for method, rounds in found.items():
        seconds, gigabytes, words = zip(*rounds, strict=True)
        times = f"{statistics.median(seconds):.1f} s ({min(seconds):.1f}-{max(seconds):.1f})"
        print(f"{method}: {times}, {max(gigabytes):.2f} GB at the peak, {words[0]:,} words")


def fit(method: str, corpus: list[Path], tokens: int) -> tuple[float, float, int]:
    """Seconds from tokens to vectors, the process's peak memory, and the words that got one."""
    lines, threads = _lines(corpus, tokens), os.cpu_count()
    if method.startswith("gensim"):
        began = time.perf_counter()
        model = Word2Vec(lines, sg=int("sgns" in method), min_count=10, workers=threads)
        words = len(model.wv)
    else:
        embedder = registry.get(method)(
            **{"threads": threads, "epochs": 5} if method in ("sgns", "cbow") else {}
        )
        began = time.perf_counter()
        embedder.fit(lines)
        words = len(embedder.table.words)
    seconds = time.perf_counter() - began
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, words


def _lines(corpus: list[Path], tokens: int) -> list[list[str]]:
    """In lower case. A corpus that is too short comes again, each line's words shuffled."""
    original = word_tokenizer([text.lower() for path in corpus for text in texts(path)])
    lines: list[list[str]] = []
    rng = random.Random(0)
    while tokens > 0:
        line = original[len(lines) % len(original)]
        lines.append(line if len(lines) < len(original) else rng.sample(line, len(line)))
        tokens -= len(line)
    return lines


if __name__ == "__main__":
    main()
