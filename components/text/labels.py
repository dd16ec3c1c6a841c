"""Labels as people type them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from components.text.formats.files import read_lines
from pipeline.contracts import LabelCoverage
from pipeline.errors import UserError


class LabelSet(list[str]):
    """All the labels of one text. Metrics take a plain list for the tags of a sentence's words."""


def each_label(targets: Iterable[object]) -> Iterator[str]:
    """The labels of all examples, of which each has one, a list of them, or None."""
    for target in targets:
        if target is not None:
            yield from map(str, target if isinstance(target, list) else [target])


def label_coverage(
    labels: Iterable[object], inventory: Sequence[str], ignore_case: bool = False
) -> LabelCoverage:
    """How many of `labels` are in `inventory`. None is no label."""
    spelling = str.casefold if ignore_case else str
    known = set(map(spelling, map(str, inventory)))
    counts = Counter(each_label(labels))
    unknown = {label: count for label, count in counts.items() if spelling(label) not in known}
    return LabelCoverage(counts.total() - sum(unknown.values()), unknown, [*map(str, inventory)])


def commonest_case(labels: Iterable[str]) -> dict[str, str]:
    """Each label -> the commonest of those that differ from it in letter case alone."""
    counts = Counter(labels)
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    return {label: usual[label.casefold()] for label in counts}


def numbered_names(names: list[str] | Path | None) -> list[str] | None:
    """The names of labels that are numbered from 0, given as a list or as a file's lines."""
    if isinstance(names, Path):
        names = [line.strip() for line in read_lines(names, None) if line.strip()]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"The labels' names have '{twice[0]}' twice. Give each number its own.")
    return names
