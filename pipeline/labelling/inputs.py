"""A row of a user's file -> the model's inputs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.chain.input_columns import InputColumns
from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.contracts.file_format import FileRow, cell_text
from pipeline.errors import UserError
from pipeline.runs.folder import Run


class RowInputs:
    """Takes the model's inputs out of each row.

    Args:
        chosen: What `--columns` names.
        is_json: Whether the cells are JSON values, which are taken as they are. Those of a table
            or a text file are first made text.
    """

    def __init__(
        self, model: TrainedPipeline, run: Run | None, chosen: Mapping[str, str], is_json: bool
    ) -> None:
        self._model, self._is_json = model, is_json
        self.columns = InputColumns(model.inputs, run, chosen, is_json)
        self._last_names: Sequence[str] | None = None
        self._places: dict[str, list[int]] = {}

    def of(self, row: FileRow) -> dict[str, Any] | None:
        """Each input, checked. None for a row of a table in which they are all empty."""
        if row.names != self._last_names:
            self._places = self.columns.places(row.names)
            self._last_names = row.names
        cells = {name: [row.cells[at] for at in places] for name, places in self._places.items()}
        if not self._is_json:
            cells = {name: list(map(_as_text, parts)) for name, parts in cells.items()}
            if all(part == "" for parts in cells.values() for part in parts):
                return None
        values = {name: parts if parts[1:] else parts[0] for name, parts in cells.items()}
        if self._is_json:
            return {name: self._model.column(name, [value])[0] for name, value in values.items()}
        return {name: typed_input(self._model, name, value) for name, value in values.items()}


def typed_input(model: TrainedPipeline, name: str, value: Any) -> Any:
    """The value itself, or what it says as JSON if it is text and the input is not."""
    try:
        return model.column(name, [value])[0]
    except UserError as error:
        try:
            return model.column(name, [json.loads(value)])[0]
        except (json.JSONDecodeError, RecursionError, TypeError):
            raise error from None


def _as_text(cell: Any) -> Any:
    return cell if isinstance(cell, list | dict) else cell_text(cell)
