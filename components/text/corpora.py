"""The running text in any of a user's files."""

from collections.abc import Iterator
from pathlib import Path

from components.text.files import read_text
from components.text.json_files import json_values
from pipeline.errors import UserError


def texts(path: Path) -> Iterator[str]:
    """The lines of a text file, the strings of a JSON or JSON Lines file, or both of a folder."""
    if not path.exists():
        raise UserError(f"The corpus {path} does not exist. Correct the path.")
    for file in _visible_files(path) if path.is_dir() else [path]:
        if Path(file.name.lower().removesuffix(".gz")).suffix in (".json", ".jsonl"):
            for _, value in json_values(file):
                yield from _strings(value)
        else:
            yield from filter(str.strip, read_text(file).splitlines())


def _visible_files(folder: Path) -> list[Path]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return [f for f in files if not any(p.startswith(".") for p in f.relative_to(folder).parts)]


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
