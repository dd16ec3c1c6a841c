import ast
import re
from pathlib import Path

import pytest

import registry
from pipeline import ROOT


@pytest.mark.parametrize("name", ["registry.py", "download.py"])
def test_the_top_level_modules_import_nothing_of_the_project(name):
    """import-linter checks packages only, so these two files are checked here."""
    nodes = list(ast.walk(ast.parse(Path(ROOT, name).read_text())))
    imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    roots = {module.split(".")[0] for module in imported}
    assert not roots & {"pipeline", "components", "registry", "download"}


def test_the_engine_names_no_component():
    source = "".join(path.read_text() for path in Path(ROOT, "pipeline").rglob("*.py"))
    assert not set(re.findall(r"""["'](\w+)["']""", source)) & set(registry.names())
