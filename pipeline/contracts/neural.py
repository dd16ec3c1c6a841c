"""The kinds of component that have gradients."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import torch
from numpy.typing import ArrayLike
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pipeline.contracts import Component
from pipeline.contracts.monitoring import showing_progress
from pipeline.contracts.packing import CPU_TOKENS, Vectors, within_budget
from pipeline.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
WEIGHTS_FILE = "weights.safetensors"


class Loss(NamedTuple):
    """A sum over `items` things, so that each weighs the same however a batch is divided."""

    total: Tensor
    items: int | Tensor


class Network(Component, nn.Module):
    """A component that is a torch module. It saves and loads its weights unasked."""

    saved_apart = False
    """Set by the engine on a component nested in a config: it gets a folder of its own."""

    _trainable_before_freezing: list[str] | None = None

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool | None:
        """Whether it will train pretrained layers. None leaves that to the components in it."""
        return None

    @property
    def is_frozen(self) -> bool:
        """Whether it belongs to another step or run, and so learns nothing here."""
        return self._trainable_before_freezing is not None

    def freeze(self) -> None:
        """From now on it has no gradients and no dropout, and its `survey` changes nothing."""
        for module in self.modules():
            if isinstance(module, Network) and not module.is_frozen:
                trainable = [name for name, w in module.named_parameters() if w.requires_grad]
                module._trainable_before_freezing = trainable
                vars(module)["survey"] = _ignore
        self.requires_grad_(False).eval()

    def trainable_copy(self) -> Self:
        """A copy as it was before `freeze`. Whoever holds the copy trains and saves it."""
        duplicate = copy.deepcopy(self)
        for name in self._trainable_before_freezing or ():
            duplicate.get_parameter(name).requires_grad_()
        for module in duplicate.modules():
            if isinstance(module, Network):
                module._trainable_before_freezing, module.saved_apart = None, False
                vars(module).pop("survey", None)
        return duplicate

    def train(self, mode: bool = True) -> Self:
        """As in torch, but a frozen network stays in evaluation mode."""
        return super().train(mode and not self.is_frozen)

    def save(self, folder: Path) -> None:
        """Write the weights."""
        save_file(self._own_weights(), folder / WEIGHTS_FILE)

    def load(self, folder: Path) -> None:
        """Read the weights."""
        read_weights(self._own_weights(), folder / WEIGHTS_FILE)

    def pretrained_layers(self) -> list[list[nn.Parameter]]:
        """The weights that it learned elsewhere, by layer from the input up. Others are heads."""
        return []

    def _own_weights(self) -> dict[str, Tensor]:
        apart = tuple(
            f"{name}."
            for name, module in self.named_modules()
            if name and isinstance(module, Network) and module.saved_apart
        )
        return {name: value for name, value in weights(self).items() if not name.startswith(apart)}


class NeuralTransform(Network):
    """A Transform that runs a network, on the run's device. Define `__call__`.

    It learns nothing here. Compute within `with self.inference():`.
    """

    max_tokens = CPU_TOKENS
    """The token budget of one forward pass. Set by the engine."""

    autocast: Callable[[], AbstractContextManager[Any]] = nullcontext
    """Enters the run's precision. Set by the engine."""

    def batches(self, items: Sequence[T], size: Callable[[T], int]) -> Iterator[list[T]]:
        """`items` in order, within the token budget, under a progress bar."""
        with NeuralTransform.progress(self, len(items), "sequences") as advance:
            for batch in within_budget(items, size, self.max_tokens):
                yield batch
                advance(len(batch))

    def in_batches(
        self, items: Sequence[T], size: Callable[[T], int], compute: Callable[[list[T]], list[R]]
    ) -> list[R]:
        """What `compute` gives for each item. Items of like size go together, to pad little."""
        sizes = [size(item) for item in items]
        results: dict[int, R] = {}
        rows = sorted(range(len(items)), key=sizes.__getitem__)
        for batch in NeuralTransform.batches(self, rows, sizes.__getitem__):
            results.update(zip(batch, compute([items[row] for row in batch]), strict=True))
        return [results[row] for row in range(len(items))]

    def progress(self, total: int, unit: str) -> AbstractContextManager[Callable[[int], Any]]:
        """For a loop of its own: a function that advances a progress bar."""
        return showing_progress("predicting", total, unit)

    @contextmanager
    def inference(self) -> Iterator[None]:
        """No dropout, no gradients, the run's precision. A Model's `predict` runs in it."""
        self.eval()
        with torch.no_grad(), self.autocast():
            yield


class Model(NeuralTransform):
    """A Transform with a loss. Beside `forward`, define:

    - `instances(self, *inputs, *targets, rng)`: any number of training instances for one example;
    - `predict(self, *columns)`: the outputs, as a Transform returns them.

    One whose layers depend on its data may define `survey(self, *columns)`, which gets all its
    training columns before training begins. What prediction needs of it, it must save and load.

    One that can be fed a little at a time may define `session(self, ...)`, which a built pipeline
    passes on, and `converse(self, ask)`, which yields what `predict` prints at a terminal.
    """

    kind = "model"

    pretrained = False
    """Whether it can predict as constructed, with no weight left random."""

    def forward(self, batch: Sequence[Any]) -> Loss:
        """The loss of a batch of instances."""
        raise NotImplementedError

    def size(self, instance: Any) -> int:
        """The tokens that `instance` counts against the budget."""
        return 1


class Featurizer(Network):
    """Batch -> one vector of `size` numbers per token. Nested in a Model's config."""

    kind = "featurizer"
    size: int

    def survey(self, sequences: Iterable[Any]) -> None:
        """Look at the training inputs, as to collect letters. The Model's `survey` calls it."""

    def forward(self, batch: Sequence[Any]) -> Vectors:
        """The vectors of a batch of sequences."""
        raise NotImplementedError


class Head(Network):
    """Vectors -> loss, prediction. Nested in a Model's config."""

    kind = "head"

    def build(self, size: int) -> None:
        """Make the layers for vectors of `size` numbers. The Model's constructor calls it."""
        raise NotImplementedError

    def survey(self, targets: Iterable[Any]) -> None:
        """Look at the training targets, as to collect tags. The Model's `survey` calls it."""

    def loss(self, vectors: Vectors, targets: Sequence[Any]) -> Loss:
        """The loss, given one target per sequence."""
        raise NotImplementedError

    def predict(self, vectors: Vectors) -> list[Any]:
        """One prediction per sequence."""
        raise NotImplementedError


def require_finite(*scores: Tensor | ArrayLike) -> None:
    """For prediction: after an overflow, any answer would be arbitrary."""
    if not all(torch.as_tensor(own).isfinite().all() for own in scores):
        raise UserError("the scores are NaN or infinite. Use the run with train.precision=fp32.")


def weights(module: nn.Module) -> dict[str, Tensor]:
    """The live tensors that make up a module's state, a tied one under its first name only."""
    first: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in module.state_dict(keep_vars=True).items():
        first.setdefault(id(tensor), (name, tensor.detach()))
    return dict(first.values())


def read_weights(targets: dict[str, Tensor], path: Path) -> None:
    """Fill `targets` from a file that holds exactly those names and shapes."""
    saved = load_file(path)
    for name in sorted(saved.keys() | targets.keys()):
        if name not in saved or name not in targets or saved[name].shape != targets[name].shape:
            raise UserError(
                f"{path} does not fit the model at '{name}': the component's code changed "
                "after training. Restore the code, or train again with --overwrite."
            )
        with torch.no_grad():
            targets[name].copy_(saved[name])


def _ignore(*_: Any) -> None:
    """Stands in for the `survey` of a frozen network."""
