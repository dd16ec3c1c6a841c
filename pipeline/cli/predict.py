"""`predict`: JSON Lines in and out, or a prompt."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, TextIO

from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.cli.options import overrides
from pipeline.contracts import Converses, to_json
from pipeline.errors import UserError
from pipeline.runs.targets import open_target
from pipeline.runs.user_files import replacing, require_replaceable

Row = dict[str, Any]


def predict(arguments: Namespace, results: TextIO) -> None:
    """Answer each input line that is not blank with one output line, in order."""
    source, output = arguments.input, arguments.output
    config, run = open_target(arguments.target, overrides(arguments))
    with ExitStack() as files:
        lines = files.enter_context(source.open("rb")) if source else sys.stdin.buffer
        if output and output.exists() and os.path.samestat(output.stat(), os.fstat(lines.fileno())):
            raise UserError(f"--output {output} would erase the input. Name another file.")
        if output:
            require_replaceable(output, config)
            results = files.enter_context(replacing(output))
        model = TrainedPipeline(config, run)
        if not source and sys.stdin.isatty():
            _at_terminal(model, results)
        else:
            rows = _parsed(model, lines, str(source or "standard input"))
            _answer(model, rows, arguments.lines, results)


def _answer(model: TrainedPipeline, rows: Iterable[Row], at_once: int, results: TextIO) -> None:
    pending: list[Row] = []

    def flush() -> None:
        columns = {name: [row[name] for row in pending] for name in model.inputs}
        pending.clear()
        for values in zip(*model.predict(columns).values(), strict=True):
            print(to_json(dict(zip(model.outputs, values, strict=True))), file=results)
        results.flush()

    try:
        for row in rows:
            pending.append(row)
            if len(pending) >= at_once:
                flush()
    except UserError:
        flush()  # the lines ahead of a bad one keep their answers
        raise
    flush()


def _parsed(model: TrainedPipeline, lines: Iterable[bytes], source: str) -> Iterator[Row]:
    example = to_json(dict.fromkeys(model.inputs, "..."))
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line.decode("utf-8-sig"))
            if not isinstance(row, dict):
                raise UserError("it is not a JSON object.")
            model.checked({name: [row[name]] for name in model.inputs if name in row})
        except (ValueError, RecursionError) as error:
            cause = (
                f"not valid JSON: {error.msg}."
                if isinstance(error, json.JSONDecodeError)
                else error
            )
            raise UserError(
                f"{source}, line {number}: {cause} Write one object a line, in UTF-8: {example}"
            ) from error
        yield row


def _at_terminal(model: TrainedPipeline, results: TextIO) -> None:
    try:
        if talker := model.model_with(Converses):
            for result in talker.converse(_ask):
                print(to_json(result), file=results, flush=True)
        else:
            _answer(model, _prompted(model), 1, results)
    except (EOFError, KeyboardInterrupt):  # either ends a talk, and `--output` keeps its answers
        print()


def _ask(prompt: str, use: Callable[[str], Any]) -> Any:
    while True:
        try:
            return use(input(f"{prompt}> "))
        except UserError as error:
            print(error)


def _prompted(model: TrainedPipeline) -> Iterator[Row]:
    print("Type each input on one line. An empty line repeats the last value; Ctrl-D ends.")
    row: Row = dict.fromkeys(model.inputs, "")
    while True:
        row = {name: input(f"{name}> ") or last for name, last in row.items()}
        try:
            yield {name: _typed(model, name, text) for name, text in row.items()}
        except UserError as error:
            print(error)


def _typed(model: TrainedPipeline, name: str, text: str) -> Any:
    """The text itself, or what it says as JSON if the input is not text."""
    try:
        return model.column(name, [text])[0]
    except UserError as error:
        try:
            return model.column(name, [json.loads(text)])[0]
        except json.JSONDecodeError:
            raise error from None
