"""The ways to train and to predict that `speed.py` compares. Each runs in a process of its own."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers

from components.qa.bert_reader import NO_ANSWER
from components.qa.squad_reader import SquadReader
from components.qa.windows import QaWindows
from pipeline import Pretrained, Record, build_model, train_model
from pipeline.hardware import best_precision
from pipeline.training.updates import Updater

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PRECISION = best_precision(DEVICE)
HALF = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(PRECISION)
Feature = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """`file` holds the questions, batch after batch of like length. Each fits one window."""

    file: Path
    encoder: str
    batch_size: int
    max_length: int
    steps: int


class Clock:
    """Times `steps` steps, after as many that warm the allocator and the kernel caches up."""

    def __init__(self, steps: int, warm_up: int) -> None:
        self._first, self._last = warm_up, warm_up + steps
        self._ticks = 0
        self.seconds = 0.0

    def tick(self) -> bool:
        """Note the end of a step. True once the last one is over."""
        self._ticks += 1
        if self._ticks in (self._first, self._last):
            self.seconds = now() - self.seconds
        return self._ticks == self._last


class _Done(Exception):
    """Leaves a training loop before it saves anything."""


def now() -> float:
    """The time once the device has caught up."""
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def features(records: Sequence[Record], encoder: str, max_length: int) -> list[list[Feature]]:
    """Each question's windows, as the inputs of a stock model."""
    texts = ([record.values[name] for record in records] for name in ("context", "question"))
    questions = []
    for record, windows in zip(
        records, QaWindows(Pretrained(encoder), max_length)(*texts), strict=True
    ):
        labels = [label or NO_ANSWER for label in windows.labels(record.values["answers"][0].span)]
        questions.append(
            [
                {
                    "input_ids": windows.encoding(number).ids.tolist(),
                    "token_type_ids": windows.encoding(number).type_ids.tolist(),
                    "start_positions": start,
                    "end_positions": end,
                }
                for number, (start, end) in enumerate(labels)
            ]
        )
    return questions


def train_ours(job: Job) -> float:
    """The main config through `train_model`: the second epoch over the questions, shuffled."""
    clock, update = Clock(job.steps, warm_up=job.steps), Updater.update

    def timed(updater: Updater, batch: list[Any], rate: float) -> torch.Tensor:
        sums = update(updater, batch, rate)
        if clock.tick():
            raise _Done
        return sums

    settings = _variables(job) | {"train.batch_size": job.batch_size, "data.holdout": 0}
    settings |= {"data.train.en.source": job.file, "data.train.ru": None, "data.test": None}
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Updater, "update", timed):
        try:
            train_model("squad_mbert_en_ru", settings, run_dir=folder)
        except _Done:
            return clock.seconds
    raise AssertionError("training ended early")


def train_recipe(job: Job) -> float:
    """`Trainer` as its QA example uses it: padded to the maximum, fp32, defaults otherwise."""
    # Every batch has one shape, so two steps warm everything up.
    return _train_stock(job, 2, padding="max_length")


def train_tuned(job: Job) -> float:
    """`Trainer` on length-grouped, dynamically padded batches, in half precision where it helps."""
    precision = {PRECISION: True} if HALF else {}
    return _train_stock(job, job.steps, padding="longest", optim="adamw_torch_fused", **precision)


def predict_ours(job: Job) -> float:
    """Text to answers, with tokenizing and decoding, which the stock contenders are spared."""
    return _seconds(_our_predictor(job))


def predict_padded(job: Job) -> float:
    """A stock model in fp32, padded to the maximum."""
    return _seconds(_stock_predictor(job, "max_length", None))


def predict_sorted(job: Job) -> float:
    """A stock model on length-sorted, dynamically padded batches, at our precision."""
    return _seconds(_stock_predictor(job, "longest", HALF))


CONTENDERS: dict[str, dict[str, Callable[[Job], float]]] = {
    "training": {"ours": train_ours, "tuned Trainer": train_tuned, "Trainer recipe": train_recipe},
    "inference": {
        "stock, sorted": predict_sorted,
        "ours": predict_ours,
        "stock, padded fp32": predict_padded,
    },
}


def write_questions(path: Path, records: Sequence[Record]) -> None:
    """Records as JSON Lines that `squad_reader` reads back."""
    with path.open("w", encoding="utf-8") as file:
        for record in records:
            answer = record.values["answers"][0]
            row = {name: record.values[name] for name in ("context", "question")}
            row["answers"] = [{"text": answer.text, "answer_start": answer.span[0]}]
            print(json.dumps(row), file=file)


def _variables(job: Job) -> dict[str, Any]:
    return {"ENCODER": job.encoder, "MAX_LENGTH": job.max_length}


def _stock_model(job: Job) -> Any:
    return transformers.AutoModelForQuestionAnswering.from_pretrained(job.encoder)


def _stock_inputs(job: Job, padding: str) -> tuple[list[Feature], Any]:
    questions = features(list(SquadReader().read(job.file)), job.encoder, job.max_length)
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.encoder)
    limit = job.max_length if padding == "max_length" else None
    collate = transformers.DataCollatorWithPadding(tokenizer, padding, limit)
    return [window for [window] in questions], collate


def _train_stock(job: Job, warm_up: int, padding: str, **options: Any) -> float:
    clock = Clock(job.steps, warm_up)

    def on_step_end(*arguments: Any, **_: Any) -> None:
        arguments[-1].should_training_stop = clock.tick()

    timer = transformers.TrainerCallback()
    timer.on_step_end = on_step_end
    windows, collate = _stock_inputs(job, padding)
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=job.batch_size,
            learning_rate=2e-5,
            train_sampling_strategy="sequential",  # the file is already grouped by length
            save_strategy="no",
            use_cpu=DEVICE.type == "cpu",
            **options,
        )
        transformers.Trainer(
            _stock_model(job), arguments, collate, windows, callbacks=[timer]
        ).train()
    return clock.seconds


@cache
def _our_predictor(job: Job) -> Callable[[], Any]:
    records = list(SquadReader().read(job.file))
    columns = [[record.values[name] for record in records] for name in ("context", "question")]
    with tempfile.TemporaryDirectory() as folder:
        _stock_model(job).save_pretrained(folder)  # with a span layer, so that it may predict
        transformers.AutoTokenizer.from_pretrained(job.encoder).save_pretrained(folder)
        model = build_model("qa_pretrained", _variables(job) | {"ENCODER": folder})
        return _warmed_up(lambda: model(*columns))


@cache
def _stock_predictor(job: Job, padding: str, half: torch.dtype | None) -> Callable[[], Any]:
    windows, collate = _stock_inputs(job, padding)
    inputs = [{key: w[key] for key in ("input_ids", "token_type_ids")} for w in windows]
    # As grouped from the whole pool: what sorting a large test set would give.
    size = job.batch_size
    batches = [collate(inputs[start : start + size]) for start in range(0, len(inputs), size)]
    model = _stock_model(job).to(DEVICE).eval()

    def predict() -> None:
        with torch.no_grad(), torch.autocast(DEVICE.type, half, enabled=half is not None):
            for batch in batches:
                model(**batch.to(DEVICE)).start_logits.cpu()

    return _warmed_up(predict)


def _warmed_up(work: Callable[[], Any]) -> Callable[[], Any]:
    work()
    return work


def _seconds(work: Callable[[], Any]) -> float:
    start = now()
    work()
    return now() - start
