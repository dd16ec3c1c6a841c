"""Plain-text tables."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]], right_aligned: bool = False) -> str:
    """Rows in aligned columns. The first column is always aligned left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = str.rjust if right_aligned else str.ljust
    lines = ([row[0].ljust(widths[0]), *map(align, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)
