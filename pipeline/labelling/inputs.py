"""A row of a user's file -> the model's inputs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.contracts.file_format import FileRow, column_key
from pipeline.errors import UserError, choices
from pipeline.runs.folder import Run

Parts = dict[str, str]
"""The column of each part of one input. Most inputs have one part, and a pair of texts has two."""


class InputColumns:
    """Finds each input in the columns that the user names, that training read, or of its name.

    Args:
        chosen: From `--columns`: a column's name by the input, or the part of one, that it holds.
        are_typed: Whether the cells are JSON values, which are taken as they are. Those of a table
            or a text file are first made text.
    """

    def __init__(
        self, model: TrainedPipeline, run: Run | None, chosen: Mapping[str, str], are_typed: bool
    ) -> None:
        self._model, self._are_typed = model, are_typed
        sets = run.manifest.data.items() if run else ()
        layouts = [
            data.layout.get("input_columns", {}) for n, data in sets if n.startswith("train.")
        ]
        self._candidates: dict[str, list[Parts]] = {}
        for name in model.inputs:
            trained = [layout[name] for layout in layouts if name in layout]
            by_name = {part: part for part in next(iter(trained), [name])}
            whole = [{name: name}] if are_typed and not by_name.keys() & chosen.keys() else []
            self._candidates[name] = whole + [
                {part: chosen.get(part, column) for part, column in parts.items()}
                for parts in (*trained, by_name)
            ]
        known = {part: None for name in model.inputs for part in self._candidates[name][-1]}
        for part in chosen:
            if part not in known:
                raise UserError(
                    f"--columns: the model has no input '{part}'. {choices(part, known)}"
                )
        self._last_names: Sequence[str] | None = None
        self._places: dict[str, list[int]] = {}

    def headings(self) -> list[str]:
        """The keys that the first input's column may have. A table's header is found by them."""
        candidates = self._candidates[self._model.inputs[0]]
        keys = (column_key(next(iter(parts.values()))) for parts in candidates)
        return list(dict.fromkeys(keys))

    def of(self, row: FileRow) -> dict[str, Any] | None:
        """Each input, checked. None for a row of a table in which they are all empty."""
        if row.names != self._last_names:
            self._places = {name: self._find(name, row.names) for name in self._model.inputs}
            self._last_names = row.names
        cells = {name: [row.cells[at] for at in places] for name, places in self._places.items()}
        if not self._are_typed:
            cells = {name: list(map(_as_text, parts)) for name, parts in cells.items()}
            if all(part == "" for parts in cells.values() for part in parts):
                return None
        values = {name: parts if parts[1:] else parts[0] for name, parts in cells.items()}
        if self._are_typed:
            return {name: self._model.column(name, [value])[0] for name, value in values.items()}
        return {name: typed_input(self._model, name, value) for name, value in values.items()}

    def _find(self, name: str, names: Sequence[str]) -> list[int]:
        for parts in self._candidates[name]:
            places = [_place(column, names) for column in parts.values()]
            if None not in places:
                return [place for place in places if place is not None]
        parts = self._candidates[name][0]
        part, column = next((p, c) for p, c in parts.items() if _place(c, names) is None)
        if self._are_typed and part == column:
            raise UserError(
                f"'{name}' is missing. The model takes {', '.join(self._model.inputs)}."
            )
        raise UserError(
            f"there is no column '{column}'. {choices(column, names[:20])} "
            f"Name it with --columns {part}=NAME."
        )


def typed_input(model: TrainedPipeline, name: str, value: Any) -> Any:
    """The value itself, or what it says as JSON if it is text and the input is not."""
    try:
        return model.column(name, [value])[0]
    except UserError as error:
        try:
            return model.column(name, [json.loads(value)])[0]
        except (json.JSONDecodeError, RecursionError, TypeError):
            raise error from None


def _place(column: str, names: Sequence[str]) -> int | None:
    exact = [place for place, name in enumerate(names) if name == column]
    alike = [place for place, name in enumerate(names) if column_key(name) == column_key(column)]
    places = exact or alike
    if places[1:]:
        raise UserError(f"there are several columns '{column}'. Rename one.")
    return next(iter(places), None)


def _as_text(cell: Any) -> Any:
    """As the readers of tables take a cell. NaN, which differs from itself, is a blank."""
    if isinstance(cell, list | dict):
        return cell
    return "" if cell is None or cell != cell else str(cell).strip()
