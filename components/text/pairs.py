"""An example that is one text, or a pair of texts."""

Text = str | tuple[str, str]


def sides(text: Text) -> list[str]:
    """Its one or two texts."""
    return [text] if isinstance(text, str) else list(text)
