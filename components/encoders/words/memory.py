"""What a frozen featurizer gave in the first epoch, for the later ones."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from components.encoders.words import Sentence

_MOST_NUMBERS = 2**28


class Memory:
    """Up to 1 GiB of sentences' vectors. What does not fit is computed again."""

    def __init__(self) -> None:
        self._vectors: dict[tuple[str, ...], Tensor] = {}
        self._room = _MOST_NUMBERS

    def recall(
        self, batch: Sequence[Sentence], compute: Callable[[Sequence[Sentence]], Tensor]
    ) -> Tensor:
        """Each sentence is computed alone, so no rounding depends on where a run was resumed."""
        found = []
        for sentence in map(tuple, batch):
            if (values := self._vectors.get(sentence)) is None:
                with torch.no_grad():
                    values = compute([sentence])
                if self._room > 0:
                    self._vectors[sentence] = values
                    self._room -= values.numel()
            found.append(values)
        return torch.cat(found)
