"""Labels as people type them."""

from collections import Counter
from collections.abc import Iterable


def commonest_case(labels: Iterable[str]) -> dict[str, str]:
    """Each label -> the commonest of those that differ from it in letter case alone."""
    counts = Counter(labels)
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    return {label: usual[label.casefold()] for label in counts}
