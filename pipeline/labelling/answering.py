"""Rows -> the same rows with the model's outputs."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.contracts.file_format import FileRow, distinct_names
from pipeline.errors import UserError
from pipeline.labelling.inputs import RowInputs

log = logging.getLogger(__name__)


class Query(NamedTuple):
    """A row, and the model's inputs in it. Without any, its outputs stay blank."""

    row: FileRow
    inputs: dict[str, Any] | None


def queries(
    rows: Iterable[FileRow], row_inputs: RowInputs, source: str, advice: str = ""
) -> Iterator[Query]:
    """Each row with its inputs. An error names the row."""
    empty = 0
    for row in rows:
        try:
            inputs = row_inputs.of(row)
        except UserError as error:
            raise UserError(f"{source}, {row.place}: {error} {advice}".rstrip()) from error
        empty += inputs is None
        yield Query(row, inputs)
    if empty:
        log.info("%s: %d rows have no input, so their outputs are blank.", source, empty)


def answered(
    model: TrainedPipeline, asked: Iterable[Query], at_once: int, keep_columns: bool
) -> Iterator[FileRow]:
    """A row of outputs for each query, in order; with `keep_columns`, after its own cells."""
    for batch in _batches(asked, at_once):
        filled = [query.inputs for query in batch if query.inputs is not None]
        columns = {name: [inputs[name] for inputs in filled] for name in model.inputs}
        outputs = zip(*model.predict_checked(columns).values(), strict=True)
        for row, inputs in batch:
            values = [None] * len(model.outputs) if inputs is None else next(outputs)
            names, cells = (row.names, row.cells) if keep_columns else ((), ())
            yield FileRow(
                row.place, names + distinct_names(model.outputs, names), [*cells, *values]
            )


def _batches(asked: Iterable[Query], size: int) -> Iterator[Sequence[Query]]:
    batch: list[Query] = []
    try:
        for query in asked:
            batch.append(query)
            if len(batch) >= size:
                yield batch
                batch = []
    except UserError:
        yield batch  # the rows ahead of a bad one keep their answers
        raise
    yield batch
