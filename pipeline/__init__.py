"""Transfer learning for NLP, from one config. Everything a user imports is here.

Names load on first use, so that `--help` does not wait for torch.
"""

import importlib
import importlib.util
import os
import sys
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

_EXPORTS = {
    "registry": ["register"],
    "pipeline.api": ["TrainedPipeline", "build_model", "evaluate_model", "train_model"],
    "pipeline.errors": ["UserError"],
    "pipeline.contracts": [
        *["Columns", "Component", "Derivation", "Estimator", "Finding", "Marked", "Metric"],
        *["LabelCoverage", "Pretrained", "Reader", "Record", "Score", "Transform"],
    ],
    "pipeline.contracts.neural": ["Featurizer", "Head", "Loss", "Model", "NeuralTransform"],
    "pipeline.contracts.packing": ["Packing", "Vectors"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULE_OF)

if TYPE_CHECKING:
    from pipeline.api import TrainedPipeline, build_model, evaluate_model, train_model
    from pipeline.contracts import (
        Columns,
        Component,
        Derivation,
        Estimator,
        Finding,
        LabelCoverage,
        Marked,
        Metric,
        Pretrained,
        Reader,
        Record,
        Score,
        Transform,
    )
    from pipeline.contracts.neural import Featurizer, Head, Loss, Model, NeuralTransform
    from pipeline.contracts.packing import Packing, Vectors
    from pipeline.errors import UserError
    from registry import register


def remove_from_import_path(folder: str) -> None:
    """Import nothing from a working folder, where a user's own `download.py` would hide ours."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    if ROOT not in sys.path:
        sys.path.insert(0, ROOT)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
    for ours in ("registry", "download", "components"):
        spec = importlib.util.find_spec(ours)
        if spec and spec.origin and not spec.origin.startswith(os.path.join(ROOT, ours)):
            raise ImportError(f"{spec.origin} hides this package's own '{ours}'. Rename it.")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)
