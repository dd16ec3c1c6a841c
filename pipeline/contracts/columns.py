"""The form in which data flows from step to step."""

import json
from typing import Any

Columns = dict[str, list[Any]]
"""Named lists of equal length, with one entry for each example."""

Scores = dict[str, dict[str, float]]
"""For each set by name, its number of `examples` and each of its scores."""


def to_json(value: Any) -> str:
    """One line of JSON that keeps letters readable. Arrays become lists, dataclasses objects."""

    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else getattr(item, "__dict__", str(item))

    text = json.dumps(value, ensure_ascii=False, default=plain)
    return text.encode(errors="backslashreplace").decode()  # half an emoji stays a JSON escape
