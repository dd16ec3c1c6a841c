"""Running a config's steps over columns."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import Any

import torch

from pipeline.building import Built, Nested, construct
from pipeline.config import wiring
from pipeline.config.signatures import Outputs
from pipeline.config.specs import Config, Step
from pipeline.contracts import Columns
from pipeline.contracts.neural import Model, NeuralTransform
from pipeline.errors import UserError
from pipeline.hardware import Hardware
from pipeline.runs.folder import Run
from pipeline.runs.recipe import is_as_saved
from pipeline.runs.targets import is_of_run, trained_run


class Chain(Nested):
    """The components of a config's steps, each built when it is first needed.

    Steps that `run` saved are loaded from it. Any other must be usable as constructed.
    """

    def __init__(self, config: Config, hardware: Hardware, run: Run | None) -> None:
        self.config = config
        self.hardware = hardware
        self.run = run
        self.built: dict[str, Built] = {}
        self._steps = {step.id: step for step in config.steps}

    def component(self, step_id: str) -> Any:
        """The component of a step, ready to use."""
        step = self._steps[step_id]
        if step.keys.ref:
            return self.component(step.keys.ref)
        if step.id not in self.built:
            saved = self._saved_folder(step)
            component = self.build(step, saved).component
            if not (saved or step.kind == "transform" or getattr(component, "pretrained", False)):
                del self.built[step.id]
                raise UserError(
                    f"{step.place}: this step has never been trained, so it would answer at "
                    "random. Give the config a train set, and run `python -m pipeline train`."
                )
        return self.built[step.id].component

    def model(self) -> Any:
        """Its Model, or else its last Estimator."""
        fitted = [step for step in self.config.steps if step.kind == "estimator"]
        if not (step := self.config.model_step or next(reversed(fitted), None)):
            raise UserError(f"'{self.config.name}' learns nothing that could be referred to.")
        return self.component(step.id)

    def load(self, columns: Sequence[str] | None = None) -> None:
        """Build now every component that some columns need, by default the chain's `out`."""
        needed = wiring.needs(self.config, columns or self.config.outputs).steps
        for step in self.config.steps:
            if step.id in needed:
                self.ready(step)

    def ready(self, step: Step) -> Any:
        """What computes a step's columns, with all that it needs loaded."""
        component = self.component(step.id)
        if not step.child:
            return component
        component.load(names := wiring.child_columns(step))
        return partial(component, names=names)

    def build(self, step: Step, saved: Path | None = None) -> Built:
        """Construct a step's component afresh, or as it was saved."""
        if step.child:
            run = Run(saved) if saved else trained_run(step.child)
            built = Built(Chain(step.child, self.hardware, run), {})
        else:
            assert step.part is not None
            with blaming(step):
                built = construct(step.part, self.component, saved)
                if saved:
                    built.load(saved)
        for network in built.components():
            if isinstance(network, NeuralTransform):
                network.to(self.hardware.device)
                network.max_tokens = self.hardware.max_tokens
                network.autocast = self.hardware.autocast
        self.built[step.id] = built
        return built

    def __call__(self, *columns: list[Any], names: Sequence[str] = ()) -> tuple[list[Any], ...]:
        """The chain's `out` for its `in`, or other columns of it by their `names`."""
        flow = Flow(self, dict(zip(self.config.inputs, columns, strict=True)))
        return tuple(flow.columns(names or self.config.outputs))

    def apply(self, step: Step, inputs: list[list[Any]]) -> list[list[Any]]:
        """A step's `out` for its `in`."""
        component = self.ready(step)
        with blaming(step):
            if not step.keys.each:
                return self._compute(step, component, inputs)
            counts, items = _spread(step, inputs)
            outputs = map(iter, self._compute(step, component, items))
            return [[list(islice(column, count)) for count in counts] for column in outputs]

    def _compute(self, step: Step, component: Any, inputs: list[list[Any]]) -> list[list[Any]]:
        if self._steps[step.keys.ref or step.id].kind != "model":
            return _outputs(step, component, inputs)
        share = [self.hardware.share(column) for column in inputs]
        with Model.inference(component):  # a user's Model may have its own use for the name
            outputs = _outputs(step, component.predict, share)
        return [self.hardware.gather(column) for column in outputs]

    def _saved_folder(self, step: Step) -> Path | None:
        if not self.run or not self.run.step_folder(step.id).is_dir():
            return None
        may_be_edited = step.kind == "transform" and step.part
        if may_be_edited and not is_as_saved(step, self.run, not is_of_run(self.config)):
            return None
        return self.run.step_folder(step.id)


class Flow:
    """The columns of one set on their way through a chain. Each step runs at most once.

    Attributes:
        seconds: What each step took that has run, without loading it.
    """

    def __init__(self, chain: Chain, source: Columns) -> None:
        self._chain = chain
        self._source = source
        self._outputs: dict[str, Columns] = {}
        self.seconds: dict[str, float] = {}

    def columns(self, names: Sequence[str], before: Step | None = None) -> list[list[Any]]:
        """Columns as they are ahead of the step `before`, or at the end. Other steps stay idle."""
        return [self._column(name, before) for name in names]

    def of_rows(self, rows: Sequence[int]) -> "Flow":
        """The flow of some examples, with what is computed of them already."""

        def some(columns: Columns) -> Columns:
            return {name: [column[row] for row in rows] for name, column in columns.items()}

        flow = Flow(self._chain, some(self._source))
        flow._outputs = {step: some(columns) for step, columns in self._outputs.items()}
        return flow

    def forget(self, step: Step) -> None:
        """Drop what `step` and the steps after it gave, because it has learned since."""
        ids = [later.id for later in self._chain.config.steps]
        for stale in ids[ids.index(step.id) :]:
            self._outputs.pop(stale, None)

    def _column(self, name: str, before: Step | None) -> list[Any]:
        step = wiring.producer(self._chain.config, name, before)
        if step is None:
            return self._source[name]
        if step.id not in self._outputs:
            inputs = self.columns(step.keys.in_, step)
            self._chain.ready(step)
            began = time.perf_counter()
            outputs = self._chain.apply(step, inputs)
            self.seconds[step.id] = time.perf_counter() - began
            self._outputs[step.id] = dict(zip(step.keys.out, outputs, strict=True))
        return self._outputs[step.id][name]


def _spread(step: Step, inputs: list[list[Any]]) -> tuple[list[int], list[list[Any]]]:
    """Each example's number of items, and the inputs with one entry for each item."""
    is_listed = [name in step.keys.each for name in step.keys.in_]
    counts = []
    for lists in zip(*compress(inputs, is_listed), strict=True):
        if not all(isinstance(one, list) and len(one) == len(lists[0]) for one in lists):
            raise UserError("the columns in `each` must hold a list for each example, all as long.")
        counts.append(len(lists[0]))
    return counts, [
        [
            item
            for own, n in zip(column, counts, strict=True)
            for item in (own if listed else [own] * n)
        ]
        for column, listed in zip(inputs, is_listed, strict=True)
    ]


def _outputs(step: Step, compute: Any, inputs: list[list[Any]]) -> list[list[Any]]:
    """Call a component, and hold it to one entry per example in each output."""
    rows = len(inputs[0])
    if not rows:
        return [[] for _ in step.keys.out]
    result = compute(*inputs)
    columns = result if isinstance(result, tuple) else (result,)
    names = wiring.child_columns(step) if step.child else getattr(result, "_fields", ())
    positions = Outputs(tuple(names), (Any,) * len(columns)).positions(step.keys.out)
    if positions is None:
        raise UserError(f"it returned {len(columns)} columns, and `out` has {len(step.keys.out)}.")
    for column in columns:
        if isinstance(column, str) or not hasattr(column, "__len__") or len(column) != rows:
            raise UserError(f"it must return lists with one entry for each of {rows} examples.")
    return [list(columns[position]) for position in positions]


@contextmanager
def blaming(step: Step) -> Iterator[None]:
    """Name `step` in the errors that a user can mend."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UserError(f"{step.place}: out of GPU memory. Lower train.max_tokens.") from error
    except UserError as error:
        raise UserError(f"{step.place}: {error}") from error
