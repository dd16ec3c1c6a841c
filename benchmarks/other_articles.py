"""Prints a gzipped SQuAD file without the articles that another one has."""

import argparse
import gzip
import json
from pathlib import Path


def main() -> None:
    """By title: an article's paragraphs differ a little between SQuAD's versions."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("other", type=Path)
    arguments = parser.parse_args()
    source, other = (
        json.loads(gzip.decompress(path.read_bytes()))["data"]
        for path in (arguments.source, arguments.other)
    )
    titles = {article["title"] for article in other}
    print(json.dumps({"data": [own for own in source if own["title"] not in titles]}))


if __name__ == "__main__":
    main()
