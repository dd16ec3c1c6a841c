"""What the engine expects of a component. The kinds that need torch are in `neural`.

A component's constructor is its config schema, and its docstring its reference page.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, NewType

Columns = dict[str, list[Any]]
"""Named lists with one entry per example."""

Pretrained = NewType("Pretrained", str)
"""A Hub name, a Hugging Face folder or an earlier run.

A component with such a parameter saves what it loaded into its own folder. When a run is opened,
the parameter is that folder, so the run needs no network.
"""


class Component:
    """The base of every kind. All its methods are optional."""

    kind: ClassVar[str] = "transform"

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterable[str]:
        """What is wrong with settings that are each valid alone. Asked before anything loads."""
        return ()

    def provenance(self) -> dict[str, Any]:
        """Facts for the run's manifest, such as the revision of a pretrained model."""
        return {}

    def save(self, folder: Path) -> None:
        """Write what was learned or downloaded: safetensors, JSON or NumPy, never pickle."""

    def load(self, folder: Path) -> None:
        """Read back what `save` wrote."""


class Transform(Component):
    """Columns -> columns, nothing learned. Any plain function or callable class is one too.

    Define `__call__(self, *columns)`. Return a list, or a tuple of lists for several outputs;
    with a NamedTuple a config can pick the outputs by name.
    """


class Estimator(Transform):
    """A Transform that is fitted once. Define `fit(self, *fit_on_columns)`, `save` and `load`."""

    kind = "estimator"


class Record(NamedTuple):
    """One example from a Reader.

    Examples of one `group` (a context, a dialogue) never fall on both sides of a split.
    `notes` name what was repaired or is odd; the engine counts and reports them.
    """

    id: str
    group: str
    values: Mapping[str, Any]
    notes: Sequence[str] = ()


class Reader(Component):
    """File -> records. `columns` names the keys of each record's values."""

    kind = "reader"
    columns: Sequence[str] = ()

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


@dataclass(frozen=True)
class Score:
    """A metric's value, with the same measure on named parts of the data."""

    value: float
    parts: Mapping[str, float] = field(default_factory=dict)


class Metric(Component):
    """Columns -> numbers. Define `__call__(self, *columns)` to return a float or a Score.

    An optional argument that `inputs` leaves out gets the set's column of the same name.
    """

    kind = "metric"
    higher_is_better: ClassVar[bool] = True


def to_json(value: Any) -> str:
    """One line of JSON that keeps letters readable. Arrays become lists, dataclasses objects."""

    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else vars(item)

    text = json.dumps(value, ensure_ascii=False, default=plain)
    return text.encode(errors="backslashreplace").decode()  # half an emoji stays a JSON escape
