"""The options that several verbs share."""

import importlib.util
import re
from argparse import Namespace
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from pipeline.config.overrides import Overrides
from pipeline.config.parsing import parse_value
from pipeline.config.sections import SPLITS
from pipeline.errors import UserError


def overrides(arguments: Namespace, splits_to_read: Sequence[str] = SPLITS) -> Overrides:
    """What the options ask for. A trained run's own sets stay as they were read."""
    settings = _key_values("--set", arguments.set)
    if outputs := getattr(arguments, "outputs", None):
        settings["chainer.out"] = list(dict.fromkeys(map(str.strip, outputs.split(","))))
    reader_settings = _key_values("--reader", getattr(arguments, "reader", ()))
    return Overrides(
        settings,
        files={split: getattr(arguments, split) for split in SPLITS},
        columns=dict.fromkeys(splits_to_read, chosen_columns(arguments)),
        reader=dict.fromkeys(splits_to_read, reader_settings),
        trust_code=arguments.trust_code,
    )


def _key_values(name: str, options: Sequence[str]) -> dict[str, Any]:
    values = {}
    for option in options:
        key, _, value = (part.strip() for part in option.partition("="))
        if not (key and value):
            raise UserError(f"{name} {option}: write KEY=VALUE. The value null removes a key.")
        values[key] = parse_value(value)
    return values


def chosen_columns(arguments: Namespace) -> dict[str, str]:
    """What `--columns text=review,label=stars` says. A column's name may hold a comma."""
    columns = {}
    for option in getattr(arguments, "columns", ()):
        for entry in re.split(r",\s*(?=\w+=)", option):
            role, _, name = (part.strip() for part in entry.partition("="))
            if not (role and name):
                raise UserError(f"--columns {option}: write it as text=review,label=stars.")
            columns[role] = name
    return columns


def cluster() -> ModuleType:
    """The module behind `--ray`, which needs an extra."""
    if not importlib.util.find_spec("ray"):
        raise UserError('--ray needs Ray. In the project\'s folder, run: pip install ".[ray]"')
    return importlib.import_module("pipeline.studies.cluster")
