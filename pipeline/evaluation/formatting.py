"""Plain-text tables, and the numbers in them."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]], left_aligned: int | None = None) -> str:
    """Rows in aligned columns: the first `left_aligned` to the left, by default all."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    left = len(widths) if left_aligned is None else left_aligned
    lines = (
        [*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]
        for row in rows
    )
    return "\n".join("  ".join(cells).rstrip() for cells in lines)


def number(value: float | None, like: float | None = None) -> str:
    """A score with two decimals, four below 1 and six below 0.01; or as many as `like` has."""
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    size = abs(value if like is None else like)
    decimals = 6 if 0 < size < 0.01 else 4 if 0 < size < 1 else 2
    return f"{value:.{decimals}f}"
