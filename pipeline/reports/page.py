"""The HTML page. It holds its own pictures and style, and runs no script."""

import base64
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import jinja2

from pipeline.contracts import Marked
from pipeline.reports.formats import Best, Table
from pipeline.reports.plots import Plot
from pipeline.runs.results import Example
from pipeline.tables import number

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, in this order."""

    heading: str
    text: str = ""
    table: Table | None = None
    plots: Sequence[Plot] = ()
    examples: Sequence[Example] = ()


def write_page(folder: Path, title: str, sections: Sequence[Section]) -> None:
    """Write `report.html`, without the sections that are empty."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"base64": _base64, "number": number, "segments": _segments}
    environment.tests["best"] = lambda text: isinstance(text, Best)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    filled = [s for s in sections if (s.table and s.table.rows) or s.plots or s.examples]
    path = folder / "report.html"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(template.render(title=title, sections=filled), "utf-8", errors="replace")
    log.info("Wrote %s", path)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _segments(marked: Marked) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with the kinds of span that cover it. Spans may overlap."""
    kinds = {"gold": marked.gold, "predicted": marked.predicted}
    edges = {edge for spans in kinds.values() for span in spans for edge in span}
    for start, end in pairwise(sorted({0, len(marked.text), *edges})):
        covering = [kind for kind, spans in kinds.items() if any(a <= start < b for a, b in spans)]
        yield marked.text[start:end], " ".join(covering)
