"""JSON values -> typed data, or an error that says where they went wrong."""

import reprlib
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from pipeline.errors import UserError, choices

T = TypeVar("T")


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def as_list(value: Any) -> Any:
    """One value may stand for a list of one, and null for an empty one."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float | dict) else value


Text = Annotated[str, BeforeValidator(_as_text)]
"""A string. People also write `2` and `true`, which become "2" and "True"."""
Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]


def parse(adapter: TypeAdapter[T], value: Any, place: str) -> T:
    """`value` as the adapter's type. An error reads: "<place>, turn 2, frame 0, service: ..."."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        steps = [place]
        for key in first["loc"]:
            if isinstance(key, int) and len(steps) > 1:
                steps[-1] = f"{steps[-1].removesuffix('s')} {key}"
            else:
                steps.append(str(key))
        if first["type"] == "missing":
            cause = "missing. Add it."
        elif first["type"] == "value_error":
            cause = str(first["ctx"]["error"])
        else:
            expected = _EXPECTED.get(first["type"], first["msg"])
            cause = f"{expected}, got {reprlib.repr(first['input'])}."
        raise UserError(f"{', '.join(steps)}: {cause}") from error


_EXPECTED = {"dataclass_type": "expected a JSON object", "tuple_type": "expected a list"}


def known(name: str, names: Iterable[str], missing: str) -> str:
    """`name` as `names` spell it, whatever its letter case. `missing` opens the error."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise UserError(f"{missing} '{name}'. {choices(name, names)}")
    return alike[0]


def require_distinct(names: Iterable[str], what: str) -> None:
    """Raise if a name occurs twice."""
    for name, count in Counter(names).items():
        if count > 1:
            raise UserError(f"there are {count} {what} '{name}'. Keep one.")
