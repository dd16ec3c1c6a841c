"""Optional behaviour. A component offers a hook by defining its method, and need not inherit it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, runtime_checkable

Ask = Callable[[str, Callable[[str], Any]], Any]
"""`ask(prompt, use)` reads a line and returns `use(line)`. After a UserError it asks again."""


class Finding(NamedTuple):
    """One line of `check --data`. With `rows`, it is shown only if those are not empty."""

    text: str
    rows: Sequence[int] | None = None


class LabelCoverage(NamedTuple):
    """How the gold labels of a column meet those that a model can predict.

    Attributes:
        known: The number of gold labels that the model can predict.
        unknown: How often each of the others occurs.
        inventory: The labels that the model can predict.
    """

    known: int
    unknown: Mapping[str, int]
    inventory: Sequence[str]


@runtime_checkable
class Audits(Protocol):
    """A Transform that has something to say in `check --data`."""

    def audit(self, *columns: Any, **optional: Any) -> Iterable[Finding]:
        """What is odd in its `in` columns. An optional argument gets the column of its name."""


@runtime_checkable
class KnowsLabels(Protocol):
    """A step that can predict only the labels that it was trained on, here or elsewhere."""

    def label_coverage(self, *columns: list[Any] | None) -> Iterable[LabelCoverage]:
        """Compare a scored set's labels with its own.

        It gets the columns that it learns from, with None for each that the set doesn't have.
        A Transform, which learns nothing, gets its `in` and then its `in_y`.
        """


@runtime_checkable
class Calibrates(Protocol):
    """A Model or an Estimator that fits a few last numbers on data that it did not learn from."""

    def calibrate(self, *columns: list[Any]) -> None:
        """Fit them, such as thresholds, anew. They belong to what `save` writes.

        It gets the columns that it learns from, of all valid sets together, whenever its weights
        have changed and are about to be scored or saved. Without valid sets it is never called.
        """


@runtime_checkable
class PreparesInference(Protocol):
    """A network that can predict faster once its weights are final."""

    def prepare_inference(self, in_int8: bool) -> None:
        """Its weights will stay as they are, unless its `train` is called.

        Args:
            in_int8: Whether the user has asked for `inference.precision: int8`.
        """


class LowRank(NamedTuple):
    """A network's weights under LoRA: those that were added, and those that are held still."""

    adapters: Sequence[Any]
    frozen: Sequence[Any]


@runtime_checkable
class SavesMemory(Protocol):
    """A pretrained network that can be fine-tuned in less memory. Training runs in the contexts."""

    def low_rank_training(self, rank: int) -> AbstractContextManager[LowRank]:
        """For `train.lora_rank`. On leaving, it is an ordinary network again."""

    def gradient_checkpointing(self) -> AbstractContextManager[None]:
        """For `train.gradient_checkpointing`."""


@runtime_checkable
class LimitsInputs(Protocol):
    """A Model that can't take every input. All sets are shown to it before it is trained."""

    def refusals(self, *inputs: list[Any]) -> Iterable[tuple[int, str]]:
        """The row of each example that it can't take, with the cause and the remedy."""


@runtime_checkable
class OffersSession(Protocol):
    """A Model that can be fed a little at a time, as a dialogue tracker is."""

    def session(self, *arguments: Any, **named: Any) -> Any:
        """An object that remembers what it was fed. `TrainedPipeline.session` returns it."""


@runtime_checkable
class Converses(Protocol):
    """A Model that holds its own conversation when `predict` runs at a terminal."""

    def converse(self, ask: Ask) -> Iterable[Any]:
        """Get each input by `ask`, and yield what is to be printed."""
