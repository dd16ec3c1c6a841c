"""`predict`: a file or a pipe in and out, or a prompt."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import registry
from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.cli.options import chosen_columns, overrides
from pipeline.config.specs import Config
from pipeline.contracts import Converses, to_json
from pipeline.contracts.file_format import FileFormat, FileRow, format_suffix
from pipeline.errors import UserError
from pipeline.labelling.answering import Query, answered, queries
from pipeline.labelling.inputs import RowInputs, typed_input
from pipeline.labelling.json_lines import read_json_lines, write_json_lines
from pipeline.progress import tracked
from pipeline.runs.folder import Run
from pipeline.runs.targets import open_target
from pipeline.runs.user_files import replacing, require_replaceable

_UNSUPPORTED_SUFFIXES = (".xls", ".xlsm", ".ods")


def predict(arguments: Namespace, results: TextIO) -> None:
    """Answer each row of the input with one row of the output, in order."""
    source, output = arguments.input, arguments.output
    config, run = open_target(arguments.target, overrides(arguments, splits_to_read=()))
    reading, writing = _format_of(source, arguments), _format_of(output, arguments)
    if reading and source.exists() and not source.is_file():  # it is read more than once
        raise UserError(f"{source} is no ordinary file. Only JSON Lines can come through a pipe.")
    if type(writing) is type(reading):
        writing = reading
    _require_one_column(reading, source, config.inputs, "inputs")
    _require_one_column(writing, output, config.outputs, "outputs")
    has_table = any(kind and kind.is_table for kind in (reading, writing))
    keep_columns = (arguments.keep_input or has_table) and not (writing and writing.has_one_column)

    with ExitStack() as files:
        stream = files.enter_context(source.open("rb")) if source else sys.stdin.buffer
        if output:
            _require_free(output, stream, config)
            output = files.enter_context(replacing(output))
        if output and not writing:
            results = files.enter_context(output.open("w", encoding="utf-8"))
        model = TrainedPipeline(config, run)

        if source or not sys.stdin.isatty():
            asked, at_once = _read(model, run, reading, stream, arguments), arguments.lines
        elif talker := model.model_with(Converses):
            if writing:
                raise UserError("A conversation is written as JSON Lines. Name a .jsonl file.")
            for result in _until_the_user_leaves(talker.converse(_ask)):
                print(to_json(result), file=results, flush=True)
            return
        else:
            asked, at_once = _until_the_user_leaves(_prompted(model)), 1

        rows = answered(model, asked, at_once, keep_columns)
        if source:
            rows = tracked(rows, "predicting", "rows")
        if writing:
            writing.write(output, rows)
        else:
            write_json_lines(rows, results)


def _format_of(path: Path | None, arguments: Namespace) -> FileFormat | None:
    """By the file's suffix. None stands for JSON Lines."""
    suffix = format_suffix(path) if path else ""
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise UserError(f"{path}: spreadsheets are read and written as .xlsx or .csv. Use one.")
    factory = registry.file_format(suffix)
    kind: FileFormat | None = factory(arguments.encoding, arguments.sheet) if factory else None
    if path and path.suffix.lower() != suffix and not (kind and kind.is_compressible):
        raise UserError(
            f"{path}: this format is not read or written compressed. Name a plain file."
        )
    return kind


def _require_one_column(
    kind: FileFormat | None, path: Path | None, names: Sequence[str], what: str
) -> None:
    if kind and kind.has_one_column and len(names) > 1:
        raise UserError(
            f"{path} has one value on each line, and the model has the {what} {', '.join(names)}. "
            "Name a .csv or .jsonl file."
        )


def _require_free(output: Path, input_stream: BinaryIO, config: Config) -> None:
    if output.exists() and os.path.samestat(output.stat(), os.fstat(input_stream.fileno())):
        raise UserError(f"--output {output} would erase the input. Name another file.")
    require_replaceable(output, config)


def _read(
    model: TrainedPipeline,
    run: Run | None,
    kind: FileFormat | None,
    stream: BinaryIO,
    arguments: Namespace,
) -> Iterator[Query]:
    source = str(arguments.input or "standard input")
    is_json = not (kind and (kind.is_table or kind.has_one_column))
    inputs = RowInputs(model, run, chosen_columns(arguments), is_json)
    if not kind:
        example = to_json(dict.fromkeys(model.inputs, "..."))
        advice = f"Write one object a line, in UTF-8: {example}"
        return queries(read_json_lines(stream, source, advice), inputs, source, advice)
    rows = kind.read(arguments.input, inputs.columns.headings())
    if (first := next(rows, None)) is None:
        raise UserError(f"{source} has no rows. Name another file.")
    return queries(chain([first], rows), inputs, source)


def _until_the_user_leaves(items: Iterable[Any]) -> Iterator[Any]:
    try:
        yield from items
    except (EOFError, KeyboardInterrupt):  # either ends a talk, and `--output` keeps its answers
        print()


def _ask(prompt: str, use: Callable[[str], Any]) -> Any:
    while True:
        try:
            return use(input(f"{prompt}> "))
        except UserError as error:
            print(error)


def _prompted(model: TrainedPipeline) -> Iterator[Query]:
    print("Type each input on one line. An empty line repeats the last value; Ctrl-D ends.")
    typed = dict.fromkeys(model.inputs, "")
    while True:
        typed = {name: input(f"{name}> ") or last for name, last in typed.items()}
        try:
            inputs = {name: typed_input(model, name, text) for name, text in typed.items()}
        except UserError as error:
            print(error)
        else:
            yield Query(FileRow("the prompt", tuple(typed), list(typed.values())), inputs)
