"""Running a config's steps over columns."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.chain.building import Built, ChildChain, construct, is_network
from pipeline.config import wiring
from pipeline.config.signatures import Outputs
from pipeline.config.specs import Config, Step
from pipeline.contracts import Columns
from pipeline.contracts.damage import damaged, naming_damaged_files
from pipeline.contracts.folders import RUN_MANIFEST
from pipeline.contracts.monitoring import Tally, collecting_tallies, pause_point
from pipeline.errors import UserError
from pipeline.runs.comparison import is_step_as_saved
from pipeline.runs.folder import Run
from pipeline.runs.migration import with_defaults_of_run
from pipeline.runs.targets import trained_run

if TYPE_CHECKING:  # a chain without a network does without torch, which is slow to import
    from pipeline.hardware import Hardware

Column = Any
"""A list, or another sequence that becomes a list when something reads it."""


class Chain(ChildChain):
    """The components of a config's steps, each built when it is first needed.

    Steps that `run` saved are loaded from it. Any other must be usable as constructed. Without
    `hardware`, it predicts as the config's `inference` says, in this process alone.
    """

    def __init__(self, config: Config, run: Run | None, hardware: "Hardware | None" = None) -> None:
        self.config = config = with_defaults_of_run(config, run)
        self.run = run
        self._find_hardware = cache(lambda: hardware or _hardware_to_predict_on(config))
        self.built: dict[str, Built] = {}
        self._steps = {step.id: step for step in config.steps}

    @property
    def hardware(self) -> "Hardware":
        """Where its networks run."""
        return self._find_hardware()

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
        step = self.config.learning_step
        assert step is not None  # the config's check has seen to that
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
            if saved and not Run(saved).exists():
                raise damaged(saved / RUN_MANIFEST)
            child = Chain(step.child, run)
            child._find_hardware = self._find_hardware
            built = Built(child, {})
        else:
            assert step.part is not None
            with blaming(step), naming_damaged_files(saved) if saved else nullcontext():
                built = construct(step.part, self.component, saved)
                if saved:
                    built.load(saved)
        for network in filter(is_network, built.components()):
            self.hardware.place(network)
        self.built[step.id] = built
        return built

    def __call__(self, *columns: list[Any], names: Sequence[str] = ()) -> tuple[list[Any], ...]:
        """The chain's `out` for its `in`, or other columns of it by their `names`."""
        flow = Flow(self, dict(zip(self.config.inputs, columns, strict=True)))
        return tuple(flow.columns(names or self.config.outputs))

    def apply(self, step: Step, inputs: list[list[Any]]) -> list[Column]:
        """A step's `out` for its `in`."""
        component = self.ready(step)
        with blaming(step):
            if not step.keys.each:
                return self._compute(step, component, inputs)
            counts, items = _spread(step, inputs)
            outputs = map(iter, self._compute(step, component, items))
            return [[list(islice(column, count)) for count in counts] for column in outputs]

    def _compute(self, step: Step, component: Any, inputs: list[list[Any]]) -> list[Column]:
        if self._steps[step.keys.ref or step.id].kind != "model":
            return _outputs(step, component, inputs)
        share = [self.hardware.share(column) for column in inputs]
        with inference_mode(component):
            outputs = _outputs(step, component.predict, share)
        if self.hardware.processes == 1:
            return outputs
        return [self.hardware.gather(list(column)) for column in outputs]

    def _saved_folder(self, step: Step) -> Path | None:
        if not self.run:
            return None
        folder = self.run.step_folder(step.id)
        self.run.require_whole(folder)
        if not folder.is_dir():
            if step.kind != "transform" and self.run.manifest.is_used_in_training(step.id):
                raise damaged(folder)  # or a Model would go on as it was before training
            return None
        may_be_edited = step.kind == "transform" and step.part
        if may_be_edited and not is_step_as_saved(self.config, step, self.run):
            return None
        return folder


class Flow:
    """The columns of one set on their way through a chain. Each step runs at most once.

    Attributes:
        seconds: What each step took that has run, without loading it.
        tallies: What each of them counted.
    """

    def __init__(self, chain: Chain, source: Columns) -> None:
        self.chain = chain
        self.seconds: dict[str, float] = {}
        self.tallies: dict[str, list[Tally]] = {}
        self._source = source
        self._outputs: dict[str, dict[str, Column]] = {}

    @property
    def steps_run(self) -> list[str]:
        """The ids of the steps whose outputs it holds."""
        return list(self._outputs)

    def columns(self, names: Sequence[str], before: Step | None = None) -> list[list[Any]]:
        """Columns as they are ahead of the step `before`, or at the end. Other steps stay idle."""
        return [self._column(name, before) for name in names]

    def of_rows(self, rows: Sequence[int]) -> "Flow":
        """The flow of some examples, with what is computed of them already."""

        flow = Flow(self.chain, {n: [c[row] for row in rows] for n, c in self._source.items()})
        flow._outputs = {
            step: {name: _Rows(column, rows) for name, column in columns.items()}
            for step, columns in self._outputs.items()
        }
        return flow

    def forget(self, step: Step) -> None:
        """Drop what `step` and the steps after it gave, because it has learned since."""
        ids = [later.id for later in self.chain.config.steps]
        for stale in ids[ids.index(step.id) :]:
            self._outputs.pop(stale, None)

    def _column(self, name: str, before: Step | None) -> list[Any]:
        step = wiring.producer(self.chain.config, name, before)
        if step is None:
            return self._source[name]
        if step.id not in self._outputs:
            self._run(step)
        outputs = self._outputs[step.id]
        column = outputs[name]
        outputs[name] = listed = column if type(column) is list else list(column)
        return listed

    def _run(self, step: Step) -> None:
        inputs = self.columns(step.keys.in_, step)
        self.chain.ready(step)
        pause_point()
        began = time.perf_counter()
        with collecting_tallies() as self.tallies[step.id]:
            outputs = self.chain.apply(step, inputs)
        self.seconds[step.id] = time.perf_counter() - began
        self._outputs[step.id] = dict(zip(step.keys.out, outputs, strict=True))


class _Rows:
    """Some rows of a column, read only if they are needed."""

    def __init__(self, column: Column, rows: Sequence[int]) -> None:
        self._column, self._rows = column, rows

    def __iter__(self) -> Iterator[Any]:
        return (self._column[row] for row in self._rows)


def inference_mode(model: Any) -> AbstractContextManager[None]:
    """`model.inference()`, though a user's Model may have its own use for that name."""
    from pipeline.contracts.neural import Model

    return Model.inference(model)


def _hardware_to_predict_on(config: Config) -> "Hardware":
    from pipeline.hardware import Hardware

    return Hardware(config.train, alone=True).for_inference(config.inference)


def _spread(step: Step, inputs: list[list[Any]]) -> tuple[list[int], list[list[Any]]]:
    """Each example's number of items, and the inputs with one entry for each item."""
    is_listed = [name in step.keys.each for name in step.keys.in_]
    counts = []
    for lists in zip(*compress(inputs, is_listed), strict=True):
        if not all(isinstance(items, list) and len(items) == len(lists[0]) for items in lists):
            raise UserError("the columns in `each` must hold a list for each example, all as long.")
        counts.append(len(lists[0]))
    return counts, [
        [
            item
            for entry, n in zip(column, counts, strict=True)
            for item in (entry if listed else [entry] * n)
        ]
        for column, listed in zip(inputs, is_listed, strict=True)
    ]


def _outputs(step: Step, compute: Any, inputs: list[list[Any]]) -> list[Column]:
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
    chosen = (columns[position] for position in positions)
    return [column if isinstance(column, Sequence) else list(column) for column in chosen]


@contextmanager
def blaming(step: Step) -> Iterator[None]:
    """Name `step` in the errors that a user can mend."""
    try:
        yield
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's
            raise
        raise UserError(f"{step.place}: out of GPU memory. Lower train.max_tokens.") from error
    except UserError as error:
        raise UserError(f"{step.place}: {error}") from error
