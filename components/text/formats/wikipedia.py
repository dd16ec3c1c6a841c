"""The articles of a MediaWiki XML dump, as plain text. The dump is streamed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import mwparserfromhell
from mwparserfromhell import nodes

from components.text.formats.files import opened
from pipeline.contracts.file_format import format_suffix
from pipeline.errors import UserError

# Every wiki also answers to these, whatever it calls its namespaces.
_CANONICAL_NAMESPACES = {"file", "image", "media", "category", "файл", "изображение", "категория"}
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z]+)*|simple")
_PICTURE = re.compile(r"\.(jpe?g|png|svg|gif|tiff?|webp|webm|og[agv]|pdf|djvu)\s*$", re.IGNORECASE)
_NOT_PROSE = {
    *("ref", "references", "table", "gallery", "imagemap", "timeline", "graph", "mapframe"),
    *("math", "chem", "score", "syntaxhighlight", "source", "pre", "includeonly"),
}
_SWITCH_OR_EMPHASIS = re.compile(r"__[^\W_]+(_[^\W_]+)*__|''+")
_EMPTY_BRACKETS = re.compile(r" ?\([ ,;]*\)")


class Article(NamedTuple):
    """One page, without its markup, headings, tables, captions and footnotes."""

    title: str
    paragraphs: list[str]


def is_dump(path: Path) -> bool:
    """By its name. The parts of a large wiki end like `.xml-p1p41242.bz2`."""
    return format_suffix(path).startswith(".xml")


def articles(path: Path) -> Iterator[Article]:
    """The pages of the main namespace that are not redirects, each at its last revision."""
    namespaces = set(_CANONICAL_NAMESPACES)
    for element in _top_elements(path):
        namespaces |= {(n.text or "").casefold() for n in element.iterfind("*/{*}namespace")}
        revisions = element.findall("{*}revision/{*}text")
        is_article = element.findtext("{*}ns", "0") == "0" and element.find("{*}redirect") is None
        if revisions and is_article:
            text = plain_text(revisions[-1].text or "", namespaces - {""})
            lines = (_EMPTY_BRACKETS.sub("", " ".join(line.split())) for line in text.split("\n"))
            paragraphs = [line for line in lines if any(map(str.isalpha, line))]
            yield Article(element.findtext("{*}title", ""), paragraphs)


def plain_text(wikitext: str, namespaces: set[str]) -> str:
    """What a reader sees as running text. `namespaces` are in lower case."""

    def shown(code: Any) -> str:
        return "".join(map(of_node, code.nodes)) if code else ""

    def of_node(node: nodes.Node) -> str:
        match node:
            case nodes.Text():
                return str(node)
            case nodes.HTMLEntity():
                return str(node.normalize())
            case nodes.Wikilink() if not _is_beside_the_text(str(node.title), namespaces):
                return shown(node.text or node.title)
            case nodes.ExternalLink():
                return shown(node.title)
            case nodes.Tag() if (name := str(node.tag).lower()) not in _NOT_PROSE:
                return " " if name == "br" else shown(node.contents)
        return ""

    # Emphasis is often left unclosed, which would derail the parser for the rest of the page.
    parsed = mwparserfromhell.parse(wikitext, skip_style_tags=True)
    return _SWITCH_OR_EMPHASIS.sub("", shown(parsed))


def _is_beside_the_text(target: str, namespaces: set[str]) -> bool:
    """A picture, a category, or the same article in another language."""
    prefix, colon, _ = target.strip().partition(":")
    is_special = prefix.strip().casefold() in namespaces or _LANGUAGE_CODE.fullmatch(prefix)
    return bool(colon and (is_special or _PICTURE.search(target)))


def _top_elements(path: Path) -> Iterator[ElementTree.Element]:
    """`siteinfo` and each `page`, which is forgotten when the next is asked for."""
    with opened(path) as file:
        try:
            events = ElementTree.iterparse(file, ("start", "end"))
            _, root = next(events)
            if not root.tag.endswith("mediawiki"):
                raise UserError(f"{path} is XML, but no MediaWiki dump. Save its text as .txt.")
            for event, element in events:
                if event == "end" and element.tag.rpartition("}")[2] in ("siteinfo", "page"):
                    yield element
                    root.clear()
        except ElementTree.ParseError as error:
            raise UserError(f"{path} is not whole XML: {error}. Copy it again.") from error
