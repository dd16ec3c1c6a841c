"""Documents -> passages."""

from typing import Annotated, NamedTuple

from pydantic import Field, NonNegativeInt

from components.text.splitting import paragraph_spans


class Passage(NamedTuple):
    """`start` is its place in its document's text, in characters."""

    text: str
    document: str
    start: int


def passage_splitter(
    document: list[str],
    text: list[str],
    *,
    least: NonNegativeInt = 200,
    most: Annotated[int, Field(ge=100)] = 2500,
) -> list[list[Passage]]:
    """Cuts each document into its paragraphs.

    Args:
        least: In characters. A shorter paragraph, such as a heading, is joined to the next.
        most: A longer one is cut between its sentences.
    """
    return [
        [Passage(whole[a:b], name, a) for a, b in paragraph_spans(whole, least, most)]
        for name, whole in zip(document, text, strict=True)
    ]
