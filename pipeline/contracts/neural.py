"""The kinds of component that have gradients."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import torch
from numpy.typing import ArrayLike
from safetensors.torch import save_file
from torch import Tensor, nn

from pipeline.contracts import Component
from pipeline.contracts.monitoring import showing_progress
from pipeline.contracts.packing import CPU_TOKENS, Vectors, within_budget
from pipeline.contracts.survey_state import SurveyState, is_literal, recorded_survey, repeat_survey
from pipeline.contracts.weights import WEIGHTS_FILE, read_weights, weights
from pipeline.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
N = TypeVar("N", bound="Network")


class Loss(NamedTuple):
    """A loss as a sum, with the number of items that it is a sum over, such as words.

    The trainer divides by the items of the whole batch. So each item weighs the same, however the
    batch is split over forward passes and processes.
    """

    total: Tensor
    items: int | Tensor


class Network(Component, nn.Module):
    """A component that is a torch module. Call `super().__init__()` first in its constructor.

    Its weights are saved and loaded for it, and the engine moves it to the run's device.
    """

    saved_apart = False
    """Set by the engine on a component nested in a config: it gets a folder of its own."""

    _trainable_before_freezing: list[str] | None = None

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
        """Write its weights, without those of the components nested in its config."""
        save_file(self._unnested_weights(), folder / WEIGHTS_FILE)

    def load(self, folder: Path) -> None:
        """Read the weights that `save` wrote into the layers that it has now."""
        read_weights(self._unnested_weights(), folder / WEIGHTS_FILE)

    def pretrained_layers(self) -> list[list[nn.Parameter]]:
        """The weights that it learned elsewhere, by layer from the input up. Others are heads."""
        return []

    def _unnested_weights(self) -> dict[str, Tensor]:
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
        if any(module.training for module in self.modules()):  # quicker than `eval` itself
            self.eval()
        with torch.no_grad(), self.autocast():
            yield


class Model(NeuralTransform):
    """The one step of a chain that is trained by gradients.

    Beside `forward`, a subclass defines two methods:

    - `instances(self, *inputs, *targets, rng)` gets one example's entry of each `in` and `in_y`
      column, and a seeded `random.Random`. It gives any number of training instances, of any type.
      It is called anew in each epoch. A target that is annotated `X | None` may be missing.
    - `predict(self, *columns)` gets the whole `in` columns, and returns the outputs as a Transform
      does. It runs without dropout and gradients.

    A Model may also offer the hooks `Calibrates`, `KnowsLabels`, `LimitsInputs`, `OffersSession`
    and `Converses`.
    """

    kind = "model"

    pretrained = False
    """Whether it can predict as constructed, with no weight left random."""

    input_count = 1
    """How many of its columns are `in`; the others are `in_y`. Set by the engine."""

    def survey(self, *columns: list[Any]) -> None:
        """See all training data, `in` and then `in_y`, once before training begins.

        This shows each nested Featurizer the `featurizer_inputs`, each nested Head its column of
        `in_y` in order, and each nested Model everything. Override it only to learn more.
        """
        inputs, targets = columns[: self.input_count], columns[self.input_count :]
        for featurizer in _nested(self, Featurizer):
            featurizer.survey(self.featurizer_inputs(*inputs))
        heads = list(_nested(self, Head))
        if len(heads) <= len(targets):  # or the Model makes its heads' targets itself
            for head, column in zip(heads, targets, strict=False):
                head.survey_and_remember([target for target in column if target is not None])
        for model in _nested(self, Model):
            model.survey(*columns)

    def featurizer_inputs(self, *inputs: list[Any]) -> Iterable[Any]:
        """What its Featurizers will be given for these `in` columns. By default, the first."""
        return inputs[0]

    def forward(self, batch: Sequence[Any]) -> Loss:
        """The loss of a batch of training instances."""
        raise NotImplementedError

    def size(self, instance: Any) -> int:
        """The number of tokens in `instance`, by which a batch is split into forward passes."""
        return 1


class Featurizer(Network):
    """Turns a batch of sequences into one vector for each token. It is nested in a Model.

    A subclass sets `size`, the length of each vector, and defines `forward`.
    """

    kind = "featurizer"
    size: int

    def survey(self, sequences: Iterable[Any]) -> None:
        """See all training inputs once before training begins, as to collect their letters.

        This passes them on to the Featurizers nested in it. A subclass that makes layers here must
        make them again in `load`.
        """
        if nested := list(_nested(self, Featurizer)):
            sequences = list(sequences)
            for featurizer in nested:
                featurizer.survey(sequences)

    def forward(self, batch: Sequence[Any]) -> Vectors:
        """The vectors of all tokens of a batch of sequences."""
        raise NotImplementedError


class Head(Network):
    """Turns a featurizer's Vectors into a loss, or into predictions. It is nested in a Model.

    A target is one example's entry of the head's `in_y` column: a label under a `classifier`, and
    a list of tags under a `tagger`. The methods are called in this order:

    1. `build(size)`, when the Model is constructed.
    2. `survey(targets)`, once before training. Make the layers that depend on the labels here.
    3. `loss` in training, and `predict` after it.

    When a run is opened, `survey` sees the same targets again. The weights, tensors, arrays and
    builtin values that it makes are then restored, so a head needs no `save` and `load`.
    """

    kind = "head"

    input_size: int
    """The length of each vector that it gets."""

    _survey_state: SurveyState | None = None

    def build(self, size: int) -> None:
        """Learn the length of the vectors. Override it to make layers that need nothing more."""
        self.input_size = size

    def survey(self, targets: list[Any]) -> None:
        """See the targets of all training examples that have one."""

    def loss(self, vectors: Vectors, targets: Sequence[Any]) -> Loss:
        """The summed loss of a batch, which has one target for each sequence."""
        raise NotImplementedError

    def predict(self, vectors: Vectors) -> list[Any]:
        """One prediction for each sequence of a batch, in the form of a target.

        Under a `classifier` it may also be a map from each label to its logit.
        """
        raise NotImplementedError

    def survey_and_remember(self, targets: list[Any]) -> None:
        """Call `survey`, and unless the head has its own `save`, keep what `load` will need."""
        kind = type(self)
        if self.is_frozen or kind.survey is Head.survey or kind.save is not Head.save:
            self.survey(targets)
            return
        self._survey_state = recorded_survey(self, self.survey, targets)
        if not all(map(is_literal, self._survey_state.targets)):
            raise UserError(
                f"the targets of {kind.__name__} are not plain texts, numbers or lists, so its "
                "`survey` can't be repeated when the run is opened. Define its `save` and `load`."
            )

    def save(self, folder: Path) -> None:
        """Write the weights, and what `survey` learned."""
        super().save(folder)
        if self._survey_state:
            self._survey_state.save(folder)

    def load(self, folder: Path) -> None:
        """Make the layers that `survey` made, and then read the weights."""
        self._survey_state = repeat_survey(self, self.survey, folder)
        super().load(folder)


def require_finite(*scores: Tensor | ArrayLike) -> None:
    """For prediction: after an overflow, any answer would be arbitrary."""
    if not all(torch.as_tensor(values).isfinite().all() for values in scores):
        raise UserError("the scores are NaN or infinite. Pass --set inference.precision=fp32.")


def _nested(module: nn.Module, kind: type[N]) -> Iterator[N]:
    """The networks of that kind in `module`, without those that lie within another network."""
    for child in module.children():
        if isinstance(child, kind):
            yield child
        elif not isinstance(child, Network):
            yield from _nested(child, kind)


def _ignore(*_: Any) -> None:
    """Stands in for the `survey` of a frozen network."""
