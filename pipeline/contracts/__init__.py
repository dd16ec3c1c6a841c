"""What the engine expects of a component. The kinds that need torch are in `neural`.

A component's constructor is its config schema, and its docstring its reference page.
"""

import json
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, NewType, Protocol, runtime_checkable

Columns = dict[str, list[Any]]
"""Named lists with one entry per example."""

Pretrained = NewType("Pretrained", str)
"""A Hub name, a Hugging Face folder, an earlier run, or the folder that a Derivation made.

A component with such a parameter saves what it loaded into its own folder. When a run is opened,
the parameter is that folder, so the run needs no network.
"""


class SavedModel(str):
    """The value of a `Pretrained` parameter when a run is opened: the component's own copy."""


Ask = Callable[[str, Callable[[str], Any]], Any]
"""(prompt, use) -> what `use` makes of a typed line. After a UserError, the line is asked again."""


class Component:
    """The base of every kind. All its methods are optional."""

    kind: ClassVar[str] = "transform"

    format_1_defaults: ClassVar[Mapping[str, Any]] = {}
    """The settings whose default was another in runs of format 1, which go on as they were."""

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterable[str]:
        """What is wrong with settings that are each valid alone. Asked before anything loads."""
        return ()

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        """About how much `save` will write, if the settings tell. A sweep plans its disk by it."""
        return 0

    def provenance(self) -> dict[str, Any]:
        """Facts for the run's manifest, such as the revision of a pretrained model."""
        return {}

    def save(self, folder: Path) -> None:
        """Write what was learned or downloaded: safetensors, JSON or NumPy, never pickle."""

    def load(self, folder: Path) -> None:
        """Read back what `save` wrote."""

    def export(self, folder: Path) -> None:
        """Write what was learned into an empty folder, in a format that other programs read."""


class Transform(Component):
    """Columns -> columns, nothing learned. Any plain function or callable class is one too.

    Define `__call__(self, *columns)`. Return a list, or a tuple of lists for several outputs;
    with a NamedTuple a config can pick the outputs by name. A costly output may be any sequence
    that makes its entries on demand: it is read only if something needs it.

    For `check --data` it may define `audit(self, *columns)`, which gives Findings. As with a
    Metric, an optional argument gets the set's column of the same name.
    """


class Estimator(Transform):
    """A Transform that is fitted once. Define `fit(self, *fit_on_columns)`, `save` and `load`."""

    kind = "estimator"

    def reuse(self, folder: Path) -> None:
        """Called ahead of `fit` with what it saved in the run that this one replaces.

        Its settings were the same, but not its data. It may take over what still holds.
        """


class Derivation(Component):
    """Makes a pretrained model out of another. A config may give one for any `Pretrained`."""

    kind = "derivation"

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the model into an empty folder, and return facts about it for the manifest."""
        raise NotImplementedError


class Record(NamedTuple):
    """One example from a Reader.

    Attributes:
        group: Examples of one group, such as the questions on one context, never fall on both
            sides of a split. Its name also decides the fold that it is dealt to.
        notes: What was repaired or is odd. The engine counts and reports them.
        borrows: Other groups whose text it shows. It is not trained on while one is held out.
        text: The running text that a model could memorise. By its `fingerprint` the engine finds
            the example in other sets, whatever their readers.
    """

    id: str
    group: str
    values: Mapping[str, Any]
    notes: Sequence[str] = ()
    borrows: Sequence[str] = ()
    text: str = ""

    def touches(self, groups: Container[str]) -> bool:
        """Whether it shows any text of those groups."""
        return any(group in groups for group in (self.group, *self.borrows))


@dataclass(frozen=True)
class Marked:
    """A text in a report, with spans of it marked. Each span is a start and an end."""

    text: str
    gold: Sequence[tuple[int, int]] = ()
    predicted: Sequence[tuple[int, int]] = ()


class Finding(NamedTuple):
    """One line of `check --data`. With `rows`, it is shown only if some examples are in them."""

    text: str
    rows: Sequence[int] | None = None


class LabelCoverage(NamedTuple):
    """How a column's gold labels meet those that a model can predict, its `inventory`."""

    known: int
    unknown: Mapping[str, int]
    inventory: Sequence[str]


@runtime_checkable
class KnowsLabels(Protocol):
    """A Model or an Estimator that can predict only the labels that it was trained on."""

    def label_coverage(self, *columns: list[Any] | None) -> Iterable[LabelCoverage]:
        """Compare a scored set's labels with its own.

        It gets the columns that it learns from, with None for each that the set doesn't have.
        """


@runtime_checkable
class LimitsInputs(Protocol):
    """A Model that can't take every input. All sets are shown to it before it is trained."""

    def refusals(self, *inputs: list[Any]) -> Iterable[tuple[int, str]]:
        """The row of each example that it can't take, with the cause and the remedy."""


class Reader(Component):
    """File -> records. `columns` names the keys of each record's values."""

    kind = "reader"
    columns: Sequence[str] = ()

    per_file_settings: ClassVar[Sequence[str]] = ()
    """Settings that are expected to differ from file to file, and whose default suits any."""

    def read(self, path: Path) -> Iterable[Record]:
        """The records of the file or folder at `path`."""
        raise NotImplementedError

    def write_predictions(self, stem: Path, records: Sequence[Record], outputs: Columns) -> Path:
        """Write the chain's `outputs` to `stem` plus a suffix, and return that path.

        Override it to write the data set's official format in place of JSON Lines.
        """
        path = stem.with_name(f"{stem.name}.jsonl")
        with path.open("w", encoding="utf-8") as file:
            for record, *row in zip(records, *outputs.values(), strict=True):
                print(to_json({"id": record.id, **dict(zip(outputs, row, strict=True))}), file=file)
        return path

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str | Marked]:
        """An example and the chain's outputs for it, as a report lists the worst errors."""
        values = {**record.values, **{f"{name} (output)": v for name, v in outputs.items()}}
        return {name: v if isinstance(v, str) else to_json(v) for name, v in values.items()}

    def audit(self, records: Sequence[Record]) -> Iterable[Finding]:
        """For `check --data`: what is odd in a set, beyond the records' own notes."""
        return ()


@dataclass(frozen=True)
class Score:
    """A metric's value. With `items`, reports can give it an interval and a paired test.

    Attributes:
        parts: The same measure on named parts of the data.
        items: Each example's own score, `value` being their mean; or with `formula`, its counts.
            Where most counts are zero, they may be the rows of a sparse matrix.
        formula: Computes the value from the counts, summed over the examples.
        basis: What else the value depends on, such as a vocabulary or the examples that could be
            scored. Reports compare two runs only if its `repr` is the same.
    """

    value: float
    parts: Mapping[str, float] = field(default_factory=dict)
    items: Any = ()
    formula: Callable[[Any], float] | None = None
    basis: object = None


class Metric(Component):
    """Columns -> numbers. Define `__call__(self, *columns)` to return a float or a Score.

    None means that the measure is not defined on this set. An optional argument that `inputs`
    leaves out gets the set's column of the same name.
    """

    kind = "metric"
    higher_is_better: ClassVar[bool] = True
    value_range: ClassVar[tuple[float, float] | None] = None
    """Its lowest and highest possible value. A very small set gets an interval only with these."""


def to_json(value: Any) -> str:
    """One line of JSON that keeps letters readable. Arrays become lists, dataclasses objects."""

    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else getattr(item, "__dict__", str(item))

    text = json.dumps(value, ensure_ascii=False, default=plain)
    return text.encode(errors="backslashreplace").decode()  # half an emoji stays a JSON escape
