"""What a Head learned in its `survey`, saved so that its author needs no `save` and `load`.

The head comes back by surveying the very same targets again. That alone is not enough, since a
survey may draw random numbers or walk a set, whose order differs between processes. So its tensors
are saved with the weights, and its plain attributes are restored as they were.
"""

import ast
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

_FILE = "survey.json"
_OF_TORCH = ("_modules", "_parameters", "_buffers", "_non_persistent_buffers_set")

Survey = Callable[[list[Any]], None]


class SurveyState(NamedTuple):
    """What it takes to repeat a survey. Values are kept as Python literals.

    Attributes:
        targets: Each distinct target.
        order: For each training example, the place of its target in `targets`.
        attributes: Each plain attribute that the survey set.
    """

    targets: list[str]
    order: list[int]
    attributes: dict[str, str]

    def save(self, folder: Path) -> None:
        """Write it into the head's folder."""
        (folder / _FILE).write_text(json.dumps(self._asdict()))


def recorded_survey(head: nn.Module, survey: Survey, targets: list[Any]) -> SurveyState:
    """Call `survey` on `targets`, and return what it takes to repeat that on a new `head`."""
    places: dict[str, int] = {}
    order = [places.setdefault(repr(_plain(target)), len(places)) for target in targets]
    before = _plain_attributes(head)
    survey(targets)
    _register_bare_tensors(head)
    after = _plain_attributes(head)
    changed = {name: text for name, text in after.items() if before.get(name) != text}
    return SurveyState([*places], order, changed)


def repeat_survey(head: nn.Module, survey: Survey, folder: Path) -> SurveyState | None:
    """Bring `head` into the state that was saved in `folder`, if any was. Its weights come next."""
    if not (folder / _FILE).exists():
        return None
    state = SurveyState(**json.loads((folder / _FILE).read_bytes()))
    distinct = list(map(ast.literal_eval, state.targets))
    survey([distinct[place] for place in state.order])
    _register_bare_tensors(head)
    for name, text in state.attributes.items():
        _restore(head, name, ast.literal_eval(text))
    return state


def is_literal(text: str) -> bool:
    """Whether `text` is a Python literal, which can be read back without running any code."""
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return False
    return True


def _register_bare_tensors(head: nn.Module) -> None:
    """As buffers they are saved, and move to the run's device."""
    for name, value in list(vars(head).items()):
        if isinstance(value, Tensor):
            delattr(head, name)
            head.register_buffer(name, value.detach().contiguous().clone())


def _plain_attributes(head: nn.Module) -> dict[str, str]:
    kinds = (str, int, float, list, tuple, set, dict, np.ndarray)
    texts = {
        name: repr(_plain(value))
        for name, value in vars(head).items()
        if isinstance(value, kinds) and name not in _OF_TORCH
    }
    return {name: text for name, text in texts.items() if is_literal(text)}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _restore(head: nn.Module, name: str, saved: Any) -> None:
    """Give an attribute its saved contents, and leave it the type that the survey chose."""
    current = vars(head).get(name)
    if isinstance(current, dict):
        current.clear()
        current.update(saved)
    elif isinstance(current, np.ndarray):
        setattr(head, name, np.array(saved, current.dtype))
    else:
        setattr(head, name, saved)
