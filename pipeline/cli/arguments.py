"""The verbs and their options. It imports nothing heavy, so `--help` is instant."""

import argparse
from pathlib import Path

from pipeline import __version__

_CONFIG = "a JSON or YAML file, or the name of a shipped config"
_FORMATS = ".jsonl, .json, .csv, .tsv, .xlsx, .parquet or .txt"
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

    predict = verb(
        "predict",
        "predict:predict",
        "label a table, a text file or JSON Lines; a prompt on a terminal",
    )
    predict.add_argument("target", metavar="TARGET", help=_TARGET)
    predict.add_argument(
        "--input", type=Path, metavar="FILE", help=f"{_FORMATS}; default: standard input"
    )
    predict.add_argument(
        "--output", type=Path, metavar="FILE", help="the same formats; default: standard output"
    )
    predict.add_argument(
        "--keep-input",
        action="store_true",
        help="in JSON, repeat each input's keys ahead of its outputs",
    )
    predict.add_argument(
        "--encoding",
        type=text_encoding,
        help="of the input, such as cp1252; default: UTF-8 or UTF-16",
    )
    predict.add_argument("--sheet", help="of an Excel input; default: the one that has the columns")
    predict.add_argument(
        "--lines", type=int, default=256, metavar="N", help="answer after every N lines (256)"
    )

    serve = verb("serve", "serve:serve", "answer over HTTP, with a page to try the model")
    serve.add_argument("target", metavar="TARGET", help=_TARGET)
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine alone")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 for any free one")

    export = verb("export", "export:export", "write a trained model for other programs")
    export.add_argument("target", metavar="TARGET", help=_TARGET)
    export.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    export.add_argument(
        "--format",
        choices=["native", "onnx"],
        default="native",
        help="default: the model's own, such as a Hugging Face folder",
    )

    download = verb("download", "downloads:download_data", "fetch data sets into the cache")
    download.add_argument(
        "names",
        nargs="*",
        metavar="CONFIG|NAME",
        help="a config or sweep, a data set, dataset:part",
    )
    download.add_argument("--list", action="store_true", help="show the catalogue and licences")
    download.add_argument("--ray", metavar="ADDRESS", help="also put them on this cluster's nodes")

    check = verb("check", "inspection:check", "validate a config and show its wiring")
    check.add_argument("target", metavar="CONFIG", help=_CONFIG)
    check.add_argument("--data", action="store_true", help="read and audit the data too")

    components = verb("components", "reference:components", "list components, or describe one")
    what = components.add_mutually_exclusive_group()
    what.add_argument("name", nargs="?", metavar="NAME")
    what.add_argument("--markdown", action="store_true", help="describe them all, as one page")
    what.add_argument("--schema", action="store_true", help="print the JSON Schema of a config")

    sweep = verb("sweep", "sweep:sweep", "train every trial of a study, and report on it")
    sweep.add_argument("file", metavar="FILE", help="a sweep file, or the name of a shipped one")
    sweep.add_argument("--run-dir", type=Path, metavar="DIR", help="default: runs/<sweep name>")
    sweep.add_argument("--dry-run", action="store_true", help="check and list the trials only")
    sweep.add_argument(
        "--overwrite", action="store_true", help="train anew the trials whose settings changed"
    )
    sweep.add_argument("--ray", metavar="ADDRESS", help="run the trials on this Ray cluster")
    sweep.add_argument(
        "--cpus", type=float, metavar="N", help="cores for each trial; 1 suits small models"
    )
    sweep.add_argument(
        "--gpus", type=float, metavar="N", help="GPUs for each trial: 0, a share, or 1"
    )

    report = verb("report", "report:report", "write the page, tables and plots of a run or sweep")
    report.add_argument("folder", type=Path, metavar="RUN_OR_SWEEP", help="its folder")
    report.add_argument("--against", type=Path, metavar="RUN", help="add a paired test to a run's")
    report.add_argument("--output", type=Path, metavar="DIR", help="default: that folder")
    layout = report.add_argument_group("for a sweep, in place of its file's `report`")
    for option, meaning in (
        ("rows", "swept keys, `set`, `seed` or `fold`"),
        ("columns", "likewise"),
        ("metrics", "the metrics to show"),
        ("sets", "the sets to show; valid.NAME for a validation set"),
    ):
        layout.add_argument(f"--{option}", action="append", metavar="A,B", help=meaning)
    layout.add_argument("--x", metavar="KEY", help="the swept key that the plots run along")

    for command in (train, evaluate):
        command.add_argument("--json", action="store_true", help="print the scores as JSON")
    for command in (train, evaluate, download, check, sweep):
        command.add_argument(
            "--mirror", metavar="URL_OR_DIR", help="fetch <dataset>/<file name> from here"
        )
    for command in (predict, serve):
        command.add_argument(
            "--outputs", metavar="A,B", help="these columns of the chain, in place of its `out`"
        )
    for command in (train, evaluate, predict, check, sweep):
        command.add_argument(
            "--columns",
            action="append",
            default=[],
            metavar="ROLE=NAME,...",
            help="your tables' columns, as in text=review,label=stars",
        )
    for command in (train, evaluate, check, sweep):
        command.add_argument(
            "--reader",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="a setting for the readers of all sets, as in label_separator=';'",
        )
    for command in (train, evaluate, predict, serve, export, download, check, sweep):
        command.add_argument(
            "--trust-code", action="store_true", help="run the `imports` of a run from elsewhere"
        )
        _add_overrides(command)
    return root


def text_encoding(name: str) -> str:
    """For argparse, which names this function when it refuses a value."""
    try:
        "".encode(name)
    except LookupError as error:
        raise ValueError(name) from error
    return name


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
