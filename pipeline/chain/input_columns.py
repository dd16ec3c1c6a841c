"""Which columns of a user's table are a model's inputs."""

from collections.abc import Mapping, Sequence

from pipeline.contracts.file_format import column_key
from pipeline.errors import UserError, choices
from pipeline.runs.folder import Run

Parts = dict[str, str]
"""The column of each part of one input. Most inputs have one part, and a pair of texts has two."""


class InputColumns:
    """Finds each input in the columns that the user names, that training read, or of its name.

    Args:
        chosen: From `--columns`: a column's name by the input, or the part of one, that it holds.
        is_json: Whether the rows are JSON objects. There the input's own name comes first, and may
            hold a whole pair.
    """

    def __init__(
        self,
        inputs: Sequence[str],
        run: Run | None,
        chosen: Mapping[str, str],
        is_json: bool = False,
    ) -> None:
        self._is_json = is_json
        self._candidates: dict[str, list[Parts]] = {}
        known: list[str] = []
        for name in inputs:
            trained = _read_in_training(name, run)
            by_name = {part: part for part in next(iter(trained), [name])}
            candidates = [
                {part: chosen.get(part, column) for part, column in parts.items()}
                for parts in (*trained, by_name)
            ]
            if is_json and not by_name.keys() & chosen.keys():
                candidates.insert(len(candidates) if len(by_name) > 1 else 0, {name: name})
            self._candidates[name] = candidates
            known += by_name
        for part in chosen:
            if part not in known:
                raise UserError(
                    f"--columns: the model has no input '{part}'. {choices(part, known)}"
                )

    def headings(self) -> list[str]:
        """The keys that the first input's column may have. A table's header is found by them."""
        candidates = next(iter(self._candidates.values()))
        keys = (column_key(next(iter(parts.values()))) for parts in candidates)
        return list(dict.fromkeys(keys))

    def places(self, names: Sequence[str]) -> dict[str, list[int]]:
        """For each input, where its parts are among the columns `names`."""
        return {name: self._find(name, names) for name in self._candidates}

    def _find(self, name: str, names: Sequence[str]) -> list[int]:
        for parts in self._candidates[name]:
            places = [_place(column, names) for column in parts.values()]
            if None not in places:
                return [place for place in places if place is not None]
        parts = self._candidates[name][0]
        part, column = next((p, c) for p, c in parts.items() if _place(c, names) is None)
        if self._is_json and part == column:
            raise UserError(f"'{name}' is missing. The model takes {', '.join(self._candidates)}.")
        raise UserError(
            f"The table has no column '{column}'. {choices(column, names[:20])} "
            f"Rename one, or give `predict` --columns {part}=NAME."
        )


def _read_in_training(name: str, run: Run | None) -> list[Parts]:
    sets = run.manifest.data if run else {}
    layouts = (data.layout for full_name, data in sets.items() if full_name.startswith("train."))
    return [parts for layout in layouts if (parts := layout.get("input_columns", {}).get(name))]


def _place(column: str, names: Sequence[str]) -> int | None:
    exact = [place for place, name in enumerate(names) if name == column]
    alike = [place for place, name in enumerate(names) if column_key(name) == column_key(column)]
    places = exact or alike
    if places[1:]:
        raise UserError(f"There are several columns '{column}'. Rename one.")
    return next(iter(places), None)
