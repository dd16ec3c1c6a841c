"""The options of a transformer. Every component that holds one takes all of them.

So a new option is a field here, and its effect in `model.py`.
"""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import PositiveInt

from components.encoders.layers.dropout import Rate
from pipeline.contracts import OptionGroup


@dataclass(frozen=True)
class TransformerOptions(OptionGroup):
    """The options of any transformer, also of one that is never trained.

    Args:
        packed: False takes transformers' stock padded path, which gives the same result slower.
        layers: Keep only this many of the encoder's blocks, evenly spaced from first to last.
        up_to_layer: Drop the blocks after this one. A frozen encoder's middle tells most of a word.
    """

    packed: bool = True
    layers: PositiveInt | None = None
    up_to_layer: PositiveInt | None = None


@dataclass(frozen=True)
class FineTuningOptions(TransformerOptions):
    """The options of a transformer that may be trained.

    Args:
        dropout: Replaces all of the encoder's own dropout rates.
        new_letters: Add a token for each character that the encoder lacks and the training text
            often has. By default it does, unless it is frozen.
    """

    format_1_defaults: ClassVar = {"new_letters": False}

    dropout: Rate | None = None
    new_letters: bool | None = None


DEFAULT_OPTIONS = FineTuningOptions()
