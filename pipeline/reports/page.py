"""The HTML page. It holds its own pictures and style, and runs no script."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import jinja2

from pipeline.contracts import Marked
from pipeline.evaluation.formatting import number
from pipeline.evaluation.results import Example
from pipeline.reports.formats import Best, Table
from pipeline.reports.plots import Plot


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, in this order."""

    heading: str
    text: str = ""
    table: Table | None = None
    plots: Sequence[Plot] = ()
    examples: Sequence[Example] = ()


def render_page(title: str, sections: Sequence[Section]) -> bytes:
    """The page, without the sections that are empty."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"base64": _base64, "number": number, "segments": _segments}
    environment.tests["best"] = lambda text: isinstance(text, Best)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    filled = [s for s in sections if (s.table and s.table.rows) or s.plots or s.examples]
    return template.render(title=title, sections=filled).encode(errors="replace")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _segments(marked: Marked) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with the kinds of span that cover it. Spans may overlap."""
    kinds = {"gold": marked.gold, "predicted": marked.predicted}
    changes: dict[int, Counter[str]] = defaultdict(Counter)
    for kind, spans in kinds.items():
        for start, end in spans:
            changes[start][kind] += 1
            changes[end][kind] -= 1
    open_spans: Counter[str] = Counter()
    for start, end in pairwise(sorted({0, len(marked.text), *changes})):
        open_spans.update(changes[start])
        yield marked.text[start:end], " ".join(kind for kind in kinds if open_spans[kind] > 0)
