"""The pages of docs/, and their examples."""

import re
from pathlib import Path

from pipeline import ROOT


def page(name):
    return Path(ROOT, "docs", name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
