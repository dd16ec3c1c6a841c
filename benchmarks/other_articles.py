"""Prints a SQuAD file without the articles that another one has."""

import argparse
import json
from pathlib import Path

from components.text.formats.json_files import json_entries


def main() -> None:
    """By title: an article's paragraphs differ a little between SQuAD's versions."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("other", type=Path)
    arguments = parser.parse_args()
    source, other = (
        next(json_entries(path))["data"] for path in (arguments.source, arguments.other)
    )
    titles = {article["title"] for article in other}
    print(json.dumps({"data": [article for article in source if article["title"] not in titles]}))


if __name__ == "__main__":
    main()
