"""The options that several verbs share."""

import importlib.util
from argparse import Namespace
from types import ModuleType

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
    files = {split: getattr(arguments, split) for split in SPLITS}
    return Overrides(settings, files, trust_code=arguments.trust_code)


def cluster() -> ModuleType:
    """The module behind `--ray`, which needs an extra."""
    if not importlib.util.find_spec("ray"):
        raise UserError('--ray needs Ray. In the project\'s folder, run: pip install ".[ray]"')
    return importlib.import_module("pipeline.studies.cluster")
