"""What a component may rely on, and every hook that it may offer.

A component's constructor is its config schema, and its docstring is its reference page. The kinds
that need torch are in `neural`, so that the others can be imported without it.
"""

from pipeline.contracts.columns import Columns, Scores, to_json
from pipeline.contracts.component import (
    Component,
    Derivation,
    Estimator,
    NotInConfig,
    OptionGroup,
    Pretrained,
    SavedModel,
    Transform,
)
from pipeline.contracts.hooks import (
    Ask,
    Audits,
    Calibrates,
    Converses,
    Finding,
    KnowsLabels,
    LabelCoverage,
    LimitsInputs,
    LowRank,
    OffersSession,
    PreparesInference,
    SavesMemory,
)
from pipeline.contracts.metric import Metric, Score
from pipeline.contracts.reader import Marked, Reader, Record

__all__ = [
    "Ask",
    "Audits",
    "Calibrates",
    "Columns",
    "Component",
    "Converses",
    "Derivation",
    "Estimator",
    "Finding",
    "KnowsLabels",
    "LabelCoverage",
    "LimitsInputs",
    "LowRank",
    "Marked",
    "Metric",
    "NotInConfig",
    "OffersSession",
    "OptionGroup",
    "PreparesInference",
    "Pretrained",
    "Reader",
    "Record",
    "SavedModel",
    "SavesMemory",
    "Score",
    "Scores",
    "Transform",
    "to_json",
]
