"""One table as plain text, Markdown and LaTeX, and rows as CSV. In each, text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pipeline.contracts.file_format import defused
from pipeline.evaluation.formatting import table

_MOST_WARNINGS = 3
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after `\\`, a bracket or a star would be read as its option
    "*": "{*}",
    "±": r"$\pm$",
}


class Best(str):
    """The text of a cell that is marked."""


class Table(NamedTuple):
    """The first `label_count` columns name the rows, and the others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    label_count: int = 1
    caption: str = ""
    title: str = ""


def warning(sentences: Iterable[str]) -> str:
    """For a caption: the first few distinct sentences, or nothing."""
    distinct = list(dict.fromkeys(sentences))
    more = f" And {len(distinct) - _MOST_WARNINGS} more." if distinct[_MOST_WARNINGS:] else ""
    return f"Warning: {' '.join(distinct[:_MOST_WARNINGS])}{more}" if distinct else ""


def as_text(source: Table) -> str:
    """The table as aligned text, for a terminal."""
    lines = table(_cells(source, str, "*{}".format), left_aligned=source.label_count)
    return "\n\n".join(filter(None, [source.title and f"{source.title}:", lines, source.caption]))


def as_markdown(source: Table) -> str:
    """The table in Markdown."""
    header, *rows = _cells(source, _markdown, "**{}**".format)
    rule = ["---" if index < source.label_count else "---:" for index in range(len(header))]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    heading = [f"### {_markdown(source.title)}", ""] if source.title else []
    return "\n".join([*heading, *lines, "", _markdown(source.caption), ""])


def as_latex(source: Table) -> str:
    """A `table` environment. It needs the package booktabs."""
    cells = _cells(source, _latex, r"\textbf{{{}}}".format)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    columns = "l" * source.label_count + "r" * (len(source.header) - source.label_count)
    caption = f"{source.title}. {source.caption}" if source.title else source.caption
    lines = [r"% \usepackage{booktabs}", r"\begin{table}", r"\centering"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows]
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{_latex(caption)}}}"]
    return "\n".join([*lines, r"\end{table}", ""])


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe ahead."""
    text = io.StringIO(newline="")
    csv.writer(text).writerows([map(defused, row) for row in rows])
    return text.getvalue()


def _cells(
    source: Table, escape: Callable[[str], str], mark: Callable[[str], str]
) -> list[list[str]]:
    def cell(text: str) -> str:
        line = escape(" ".join(text.split()))
        return mark(line) if isinstance(text, Best) else line

    return [list(map(cell, row)) for row in (source.header, *source.rows)]


def _markdown(text: str) -> str:
    # An underscore inside a word is no emphasis.
    escaped = re.sub(r"[\\|*\[\]`~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
