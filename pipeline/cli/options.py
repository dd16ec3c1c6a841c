"""The options that several verbs share."""

from argparse import Namespace

from pipeline.config.overrides import Overrides
from pipeline.config.parsing import parse_value
from pipeline.config.sections import SPLITS
from pipeline.errors import UserError


def overrides(arguments: Namespace) -> Overrides:
    """What `--set`, `--train`, `--valid` and `--test` ask for."""
    settings = {}
    for option in arguments.set:
        key, _, value = (part.strip() for part in option.partition("="))
        if not (key and value):
            raise UserError(f"--set {option}: write KEY=VALUE. The value null removes a key.")
        settings[key] = parse_value(value)
    return Overrides(settings, {split: getattr(arguments, split) for split in SPLITS})
