"""The size of M-BERT with only the tokens of some corpora, and its outputs on other text."""

import argparse
import logging
import tempfile
from pathlib import Path

import torch

from components.encoders.transformer.filtering import FilteredEncoder
from components.encoders.transformer.model import Transformer
from components.text.formats.squad import read_questions
from pipeline import Pretrained


def main() -> None:
    """Print the filter's own report, then how unseen questions fare."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="the first is a SQuAD file")
    parser.add_argument("--unseen", type=Path, required=True, help="a SQuAD file")
    parser.add_argument("--encoder", default="google-bert/bert-base-multilingual-cased")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("components").setLevel(logging.INFO)
    questions = [entry.question for entry in read_questions(options.unseen)]
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        FilteredEncoder(options.encoder, options.corpora).write(Path(folder))
        whole, cut = (Transformer(Pretrained(name)).eval() for name in (options.encoder, folder))
        before, after = whole.encode(questions), cut.encode(questions)
        growth = sum(len(e.ids) for e in after) / sum(len(e.ids) for e in before) - 1
        print(f"{len(questions):,} unseen questions take {growth:.1%} more tokens.")
        seen = [entry.question for entry in read_questions(options.corpora[0])][:64]
        gap = (whole(whole.encode(seen)).values - cut(cut.encode(seen)).values).abs().max()
        print(f"On {len(seen)} questions of the first corpus, outputs differ by at most {gap:g}.")


if __name__ == "__main__":
    main()
