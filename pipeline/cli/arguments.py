"""The verbs and their options. It imports nothing heavy, so `--help` is instant."""

import argparse
from pathlib import Path

from pipeline import __version__

_CONFIG = "a JSON or YAML file, or the name of a shipped config"
_TARGET = "a run folder, or a config that stands for its run"


def parser() -> argparse.ArgumentParser:
    """The parser. Each verb's `handler` is `module:function` in this package."""
    root = argparse.ArgumentParser(
        prog="python -m pipeline",
        description="Train, evaluate and use NLP pipelines that a config describes.",
        epilog="Start with: python -m pipeline train demo",
    )
    root.add_argument("--version", action="version", version=__version__)
    verbs = root.add_subparsers(title="verbs", metavar="VERB", required=True)

    def verb(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        command = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(handler=handler)
        return command

    train = verb("train", "experiments:train", "fetch the data, train, and score the test sets")
    train.add_argument("target", metavar="CONFIG", help=_CONFIG)
    train.add_argument("--run-dir", type=Path, metavar="DIR", help="default: runs/<config name>")
    existing = train.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="continue the run in the folder")
    existing.add_argument("--overwrite", action="store_true", help="replace the run in the folder")

    evaluate = verb("evaluate", "experiments:evaluate", "score a trained model on the test sets")
    evaluate.add_argument(
        "target", nargs="?", metavar="TARGET", help=f"{_TARGET} (default: the newest run)"
    )
    evaluate.add_argument("--predictions", type=Path, metavar="DIR", help="write one file per set")

    predict = verb("predict", "predict:predict", "JSON Lines in and out; a prompt on a terminal")
    predict.add_argument("target", metavar="TARGET", help=_TARGET)
    predict.add_argument("--input", type=Path, metavar="FILE", help="default: standard input")
    predict.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    predict.add_argument(
        "--lines", type=int, default=256, metavar="N", help="answer after every N lines (256)"
    )

    download = verb("download", "downloads:download_data", "fetch data sets into the cache")
    download.add_argument(
        "names", nargs="*", metavar="CONFIG|NAME", help="a config, a data set, or dataset:part"
    )
    download.add_argument("--list", action="store_true", help="show the catalogue and licences")

    check = verb("check", "inspection:check", "validate a config and show its wiring")
    check.add_argument("target", metavar="CONFIG", help=_CONFIG)
    check.add_argument("--data", action="store_true", help="read and audit the data too")

    components = verb("components", "inspection:components", "list components, or describe one")
    components.add_argument("name", nargs="?", metavar="NAME")

    for command in (train, evaluate):
        command.add_argument("--json", action="store_true", help="print the scores as JSON")
    for command in (train, evaluate, download, check):
        command.add_argument(
            "--mirror", metavar="URL_OR_DIR", help="fetch <dataset>/<file name> from here"
        )
    for command in (train, evaluate, predict, download, check):
        _add_overrides(command)
    return root


def _add_overrides(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("changes to the config (each repeatable)")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a variable or a dotted key: ENCODER=..., train.epochs=1, chainer.reader.dropout=0.2",
    )
    for split in ("train", "valid", "test"):
        group.add_argument(
            f"--{split}",
            action="append",
            default=[],
            metavar="[NAME=]PATH",
            help=f"your own file for one named {split} set, or in place of them all",
        )
