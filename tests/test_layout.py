import ast
import configparser
import importlib.metadata
import re
import sys
from pathlib import Path

import pytest

import registry
from pipeline import ROOT

OURS = {"pipeline", "components", "registry", "download"}


def imported_roots(file):
    nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
    imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.split(".")[0] for module in imported}


@pytest.mark.parametrize("name", ["registry.py", "download.py"])
def test_the_top_level_modules_import_nothing_of_the_project(name):
    """import-linter checks packages only, so these two files are checked here."""
    assert not imported_roots(Path(ROOT, name)) & OURS


def test_the_engine_names_no_component():
    source = "".join(path.read_text() for path in Path(ROOT, "pipeline").rglob("*.py"))
    assert not set(re.findall(r"""["'](\w+)["']""", source)) & set(registry.names())


def test_every_library_that_is_imported_is_declared():
    setup = configparser.ConfigParser()
    setup.read(Path(ROOT, "setup.cfg"))
    extras = setup["options.extras_require"]
    wanted = [setup["options"]["install_requires"], *(extras[n] for n in extras if n != "dev")]
    declared = {
        name.lower().replace("_", "-") for name in re.findall(r"^[\w-]+", "\n".join(wanted), re.M)
    }
    declared |= {"pydantic-core", "starlette"}  # they come with pydantic and FastAPI
    files = [
        *Path(ROOT).glob("*.py"),
        *Path(ROOT).glob("pipeline/**/*.py"),
        *Path(ROOT).glob("components/**/*.py"),
    ]
    owners = importlib.metadata.packages_distributions()
    for root in set().union(*map(imported_roots, files)) - OURS - sys.stdlib_module_names:
        assert {name.lower().replace("_", "-") for name in owners[root]} & declared, root
