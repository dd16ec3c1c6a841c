"""Sequences laid end to end without padding, and the token budget that bounds a batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

T = TypeVar("T")

# The default budgets of one forward pass. A base-size encoder keeps about 0.5 MB a token.
CPU_TOKENS = 2048
GPU_TOKENS = 16384


class Packing:
    """Where each sequence of a batch lies in one row of tokens.

    All indices are computed on the host, so using them never waits for a GPU.
    """

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        self.device = device

    def tensor(self, values: ArrayLike) -> Tensor:
        """`values` on the batch's device."""
        tensor = torch.from_numpy(np.ascontiguousarray(values))
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    @cached_property
    def starts(self) -> np.ndarray:
        """[sequences], on the host: where each one's first token lies."""
        return np.cumsum([0, *self.lengths[:-1]])

    @cached_property
    def positions(self) -> Tensor:
        """[tokens]: each token's place in its own sequence."""
        return self.tensor(self._is_token.nonzero()[1])

    @cached_property
    def mask(self) -> Tensor:
        """[sequences, longest]: true where the padded layout has a token."""
        return self.tensor(self._is_token)

    def pad(self, values: Tensor, fill: float = 0) -> Tensor:
        """[tokens, ...] -> [sequences, longest, ...]."""
        rest = values.shape[1:]
        padded = values.new_full((self._is_token.size, *rest), fill)
        return padded.index_copy_(0, self._slots, values).view(*self._is_token.shape, *rest)

    def unpad(self, padded: Tensor) -> Tensor:
        """[sequences, longest, ...] -> [tokens, ...]."""
        return padded.flatten(0, 1).index_select(0, self._slots)

    def split(self, items: Sequence[T]) -> list[list[T]]:
        """An item for each token -> a list for each sequence."""
        spans = zip(self.starts.tolist(), self.lengths, strict=True)
        return [list(items[start : start + length]) for start, length in spans]

    def reverse(self, values: Tensor) -> Tensor:
        """[tokens, ...] with each sequence back to front."""
        return values.index_select(0, self._mirrored)

    def sum(self, values: Tensor) -> Tensor:
        """The sum over each sequence: [tokens, ...] -> [sequences, ...]."""
        sums = values.new_zeros((len(self.lengths), *values.shape[1:]))
        return sums.index_add_(0, self._owners, values)

    def mean(self, values: Tensor) -> Tensor:
        """The mean over each sequence: [tokens, size] -> [sequences, size]."""
        return self.sum(values) / self.tensor(self.lengths)[:, None]

    def first(self, values: Tensor) -> Tensor:
        """[tokens, ...] -> [sequences, ...], by each sequence's first token."""
        return values.index_select(0, self.tensor(self.starts))

    def last(self, values: Tensor) -> Tensor:
        """[tokens, ...] -> [sequences, ...], by each sequence's last token."""
        return values.index_select(0, self.tensor(np.cumsum(self.lengths) - 1))

    @cached_property
    def _owners(self) -> Tensor:
        return self.tensor(np.repeat(np.arange(len(self.lengths)), self.lengths))

    @cached_property
    def _mirrored(self) -> Tensor:
        owners, positions = self._is_token.nonzero()
        return self.tensor(np.cumsum(self.lengths)[owners] - 1 - positions)

    @cached_property
    def _is_token(self) -> np.ndarray:
        return np.arange(max(self.lengths)) < np.array(self.lengths)[:, None]

    @cached_property
    def _slots(self) -> Tensor:
        return self.tensor(np.flatnonzero(self._is_token))


class Vectors(NamedTuple):
    """What a Featurizer gives and a Head takes: a vector for each token of a batch.

    Attributes:
        values: [tokens, size]. The sequences lie end to end, without any padding.
        packing: Where each sequence lies. `packing.mean(values)` gives one vector for each,
            `packing.pad(values)` the usual [sequences, longest, size], and `packing.split(items)`
            cuts a list with an item for each token into a list for each sequence.
    """

    values: Tensor
    packing: Packing

    def select(self, rows: Sequence[int]) -> "Vectors":
        """Those of some sequences, which are given in order."""
        lengths = self.packing.lengths
        if len(rows) == len(lengths):
            return self
        tokens = np.flatnonzero(np.isin(np.arange(len(lengths)), rows).repeat(lengths))
        packing = Packing([lengths[row] for row in rows], self.packing.device)
        return Vectors(self.values.index_select(0, packing.tensor(tokens)), packing)


def within_budget(items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Consecutive runs of `items` of at most `budget` tokens. A larger item goes alone.

    Some layers pad, so a long item is also kept from joining very many short ones.
    """
    batch: list[T] = []
    tokens = longest = 0
    for item in items:
        length = size(item)
        if batch and (
            tokens + length > budget or (len(batch) + 1) * max(longest, length) > 8 * budget
        ):
            yield batch
            batch, tokens, longest = [], 0, 0
        batch.append(item)
        tokens, longest = tokens + length, max(longest, length)
    if batch:
        yield batch
