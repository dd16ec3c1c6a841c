"""Questions a second, ours against stock transformers: same questions, in turn, repeated."""

import argparse
import random
import statistics
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import torch
import transformers
from transformers.trainer_pt_utils import get_length_grouped_indices

from benchmarks.contenders import CONTENDERS, DEVICE, HALF, Job, features, now, write_questions
from benchmarks.processes import in_new_process, new_process, peak_memory
from components.qa.squad_reader import SquadReader
from pipeline.config.sections import TrainSettings
from pipeline.evaluation.formatting import table
from pipeline.hardware import Hardware


class Measurement(NamedTuple):
    """One contender's turn. `matrix_rate` is the machine's, in FLOP/s, around that turn."""

    seconds: float
    gigabytes: float
    matrix_rate: float


def choose_questions(sources: list[Path], job: Job) -> int:
    """Write the job's questions, and return their number of tokens.

    They are batches that `Trainer`'s length grouping forms from all of `sources`, evenly spread
    over the lengths. So a small sample pads as little as a whole training set would.
    """
    records = [record for source in sources for record in SquadReader().read(source)]
    windows = features(records, job.encoder, job.max_length)
    pool = [
        (r, len(w[0]["input_ids"])) for r, w in zip(records, windows, strict=True) if len(w) == 1
    ]
    lengths, size = [length for _, length in pool], job.batch_size
    order = get_length_grouped_indices(lengths, size, generator=torch.Generator().manual_seed(0))
    batches = [order[start : start + size] for start in range(0, len(order) - size + 1, size)]
    batches.sort(key=lambda batch: sum(lengths[index] for index in batch))
    chosen = [batches[int((step + 0.5) * len(batches) / job.steps)] for step in range(job.steps)]
    random.Random(0).shuffle(chosen)
    write_questions(job.file, [pool[index][0] for batch in chosen for index in batch])
    return sum(lengths[index] for batch in chosen for index in batch)


def matrix_rate() -> float:
    """FLOP/s of a large matrix product in our precision, over a second."""
    side = 2048 if DEVICE.type == "cpu" else 8192
    matrix = torch.randn(side, side, device=DEVICE, dtype=HALF or torch.float32)
    torch.mm(matrix, matrix)
    start, products = now(), 0
    while now() - start < 1:
        torch.mm(matrix, matrix)
        products += 1
    return 2 * side**3 * products / (now() - start)


def measure(task: str, name: str, job: Job) -> Measurement:
    """Run one contender. Memory is the process's peak, or the GPU's."""
    transformers.utils.logging.set_verbosity_error()
    before = matrix_rate()
    with redirect_stdout(sys.stderr):
        seconds = CONTENDERS[task][name](job)
    on_gpu = DEVICE.type == "cuda"
    peak = torch.cuda.max_memory_reserved() if on_gpu else peak_memory()
    return Measurement(seconds, peak / 1e9, (before + matrix_rate()) / 2)


def take_turns(task: str, job: Job, rounds: int) -> dict[str, list[Measurement]]:
    """Predictors stay loaded, so their turns follow closely and meet the same noise."""
    turns: dict[str, list[Measurement]] = {name: [] for name in CONTENDERS[task]}
    with ExitStack() as stack:
        loaded = {name: stack.enter_context(new_process()) for name in turns}
        for name in list(turns) * rounds:
            if task == "inference":
                turns[name].append(loaded[name].submit(measure, task, name, job).result())
            else:
                turns[name].append(in_new_process(measure, task, name, job))
            print(task, name, turns[name][-1], file=sys.stderr)
    return turns


def report(task: str, turns: dict[str, list[Measurement]], job: Job, tokens: int) -> str:
    """Medians, with the range over the rounds. A ratio compares turns of the same round."""

    def spread(values: list[float], digits: int) -> str:
        low, middle, high = min(values), statistics.median(values), max(values)
        return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"

    rows = [[task, "questions/s", "ours is faster by", "peak GB"]]
    for name, measured in turns.items():
        speeds = [job.steps * job.batch_size / turn.seconds for turn in measured]
        ratios = [a.seconds / b.seconds for a, b in zip(measured, turns["ours"], strict=True)]
        memory = max(turn.gigabytes for turn in measured)
        rows.append([name, spread(speeds, 2), spread(ratios, 2), f"{memory:.1f}"])
    config = transformers.AutoConfig.from_pretrained(job.encoder)
    weights = 12 * config.hidden_size**2 * config.num_hidden_layers  # without the embeddings
    work = (6 if task == "training" else 2) * weights * tokens
    shares = [100 * work / turn.seconds / turn.matrix_rate for turn in turns["ours"]]
    rates = [turn.matrix_rate / 1e9 for turn in turns["ours"]]
    return f"{table(rows)}\nour share of {spread(rates, 0)} GFLOP/s: {spread(shares, 0)} %\n"


def main() -> None:
    """Print one table for training and one for inference."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="SQuAD files, such as XQuAD's")
    parser.add_argument("--encoder", default="google-bert/bert-base-multilingual-cased")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--max-length", type=int, default=384)
    parser.add_argument("--steps", type=int, default=6, help="timed batches a turn")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tasks", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "questions.jsonl")
        job = Job(file, options.encoder, options.batch_size, options.max_length, options.steps)
        tokens = choose_questions(options.sources, job)
        questions = job.steps * job.batch_size
        print(f"{questions} questions of {tokens / questions:.0f} tokens on average")
        print(Hardware(TrainSettings()).describe(), end="\n\n")
        for task in options.tasks:
            print(report(task, take_turns(task, job, options.rounds), job, tokens), flush=True)


if __name__ == "__main__":
    main()
