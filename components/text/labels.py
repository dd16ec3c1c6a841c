"""Labels as people type them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pipeline.contracts import LabelCoverage


def label_coverage(
    labels: Iterable[str | None], inventory: Sequence[str], ignore_case: bool = False
) -> LabelCoverage:
    """How many of `labels` are in `inventory`. None is no label."""
    spelling = str.casefold if ignore_case else str
    known = set(map(spelling, map(str, inventory)))
    counts = Counter(str(label) for label in labels if label is not None)
    unknown = {label: count for label, count in counts.items() if spelling(label) not in known}
    return LabelCoverage(counts.total() - sum(unknown.values()), unknown, [*map(str, inventory)])


def commonest_case(labels: Iterable[str]) -> dict[str, str]:
    """Each label -> the commonest of those that differ from it in letter case alone."""
    counts = Counter(labels)
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    return {label: usual[label.casefold()] for label in counts}
