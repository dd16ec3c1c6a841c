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
    min_length: NonNegativeInt = 200,
    max_length: Annotated[int, Field(ge=100)] = 2500,
) -> list[list[Passage]]:
    """Cuts each document into its paragraphs.

    Args:
        min_length: In characters. A shorter paragraph, such as a heading, is joined to the next.
        max_length: A longer one is cut between its sentences.
    """
    return [
        [Passage(whole[a:b], name, a) for a, b in paragraph_spans(whole, min_length, max_length)]
        for name, whole in zip(document, text, strict=True)
    ]
