"""`defaults_for`: a default that suits the config's own data must not meet a user's.

A tagger for Komi must not be given the Erzya corpus just because nobody named another.
"""

from typing import Any

from pipeline.config.sections import DefaultFor
from pipeline.config.settings import SettingsChecker
from pipeline.config.specs import Config
from pipeline.config.tree import Place, Problems, Text, Tree


def check_defaults_for(config: Config, tree: Tree, root: Place, problems: Problems) -> None:
    """Note each listed key that has its default beside other training data."""
    for key, given in (tree.get("defaults_for") or {}).items():
        place = root / "defaults_for" / key
        rule = given and SettingsChecker(problems).section(DefaultFor, given, place)
        value = _value_at(tree, key)
        if not (rule and isinstance(value, Text) and value.origin == key.origin):
            continue
        sources = {
            f"data.{spec.full_name}.source": spec.keys.source for spec in config.sets("train")
        }
        if key.startswith("data.") and not sources.pop(key, None):
            continue  # that set is turned off
        if not all(source.startswith(rule.source) for source in sources.values()):
            cause = f"{key} is still '{value}', which suits only {rule.source}."
            problems.add(root, f"{cause} {rule.otherwise}")


def _value_at(tree: Tree, key: str) -> Any:
    node: Any = tree
    for part in key.split(".") if "." in key else ("variables", key):
        node = node.get(part) if isinstance(node, dict) else None
    return node
