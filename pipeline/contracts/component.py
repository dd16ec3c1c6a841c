"""The base of all components, and the kinds that are steps of a chain without being networks."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NewType

Pretrained = NewType("Pretrained", str)
"""The type of a parameter that names a pretrained model.

A config gives a Hub name, a Hugging Face folder, an earlier run or a Derivation. The component gets
a Hub name or a folder, and must save what it loaded into its own folder. When the run is opened
again, the parameter is that folder, so the run needs no network.
"""


class SavedModel(str):
    """The value of a `Pretrained` parameter when a run is opened: the component's own copy."""


class OptionGroup:
    """The base of a frozen dataclass of parameters that several components share.

    A constructor takes the group as one argument. A config writes the group's fields as if they
    were the component's own parameters.
    """

    format_1_defaults: ClassVar[Mapping[str, Any]] = {}


class NotInConfig:
    """Marks a constructor's argument that only code may pass: `Annotated[T, NotInConfig]`."""


class Component:
    """The base of every kind of component. A subclass overrides only the methods that it needs.

    The engine constructs it with the config's settings, which it has checked against the
    constructor's annotations. After training it calls `save`. To open a run, it constructs the
    component with the same settings again, and calls `load`.
    """

    kind: ClassVar[str] = "transform"

    format_1_defaults: ClassVar[Mapping[str, Any]] = {}
    """The settings that had another default in format 1. Runs of that format keep these values."""

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterable[str]:
        """A sentence for each conflict between settings that are valid one by one.

        `check` asks this without constructing anything.
        """
        return ()

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        """About how much `save` will write, if the settings tell. A sweep plans its disk by it."""
        return 0

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool | None:
        """Whether it will train pretrained layers. None leaves that to the components in it."""
        return None

    def provenance(self) -> dict[str, Any]:
        """Facts for the run's manifest, such as the `name` and `revision` of a pretrained model."""
        return {}

    def save(self, folder: Path) -> None:
        """Write what was learned or downloaded into an empty folder.

        Use safetensors, JSON or NumPy's formats, and never pickle: opening a run must run no code.
        """

    def load(self, folder: Path) -> None:
        """Read back what `save` wrote. The components nested in it are loaded already."""

    def export(self, folder: Path) -> None:
        """Write what was learned into an empty folder, in a format that other programs read."""


class Transform(Component):
    """A step that turns columns into columns, and learns nothing.

    Define `__call__(self, *columns)`, which gets the step's `in` in order. Return a list with one
    entry for each example, or a tuple of such lists. With a NamedTuple, a config can pick the
    outputs by name. A costly output may be any sequence that makes its entries on demand, since a
    column is read only if something needs it.

    A plain function is a Transform too. Its keyword-only arguments are its parameters.
    """


class Estimator(Transform):
    """A Transform that is fitted once, without gradients.

    Define `fit(self, *columns)`, which gets the step's `fit_on` columns for all its training sets
    together. Also define `save` and `load`.
    """

    kind = "estimator"

    def reuse(self, folder: Path) -> None:
        """Take over what still holds of an earlier fit, to save time in `fit`.

        The engine calls this ahead of `fit` when a run replaces another. `folder` is what this step
        saved there, with the same settings but perhaps with other data.
        """


class Derivation(Component):
    """Makes a pretrained model out of another. A config may give one for any `Pretrained`.

    The engine keeps the result in the cache, so each is made once.
    """

    kind = "derivation"

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the model into an empty folder, and return facts about it for the manifest."""
        raise NotImplementedError
