"""What a frozen featurizer gives for the training sentences, computed once for all epochs."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from components.encoders.words import Sentence
from pipeline.contracts.monitoring import showing_progress
from pipeline.contracts.packing import CPU_TOKENS, within_budget

_MOST_NUMBERS = 2**28

Compute = Callable[[Sequence[Sentence]], Tensor]


class VectorCache:
    """Up to 1 GiB of sentences' vectors. What does not fit is computed each time."""

    def __init__(self) -> None:
        self._vectors: dict[tuple[str, ...], Tensor] = {}

    @torch.no_grad()
    def fill(
        self, sentences: Iterable[Sentence], compute: Compute, cost: Callable[[Sentence], int]
    ) -> None:
        """The batches depend on the data alone, so a resumed run gets the same rounding."""
        distinct = sorted(dict.fromkeys(map(tuple, filter(None, sentences))), key=cost)
        room = _MOST_NUMBERS
        with showing_progress("reading", len(distinct), "sentences") as advance:
            for batch in within_budget(distinct, cost, CPU_TOKENS):
                values = compute(batch)
                if (room := room - values.numel()) < 0:
                    return
                self._vectors.update(zip(batch, values.split([*map(len, batch)]), strict=True))
                advance(len(batch))

    @torch.no_grad()
    def recall(self, batch: Sequence[Sentence], compute: Compute) -> Tensor:
        """The [words, size] vectors of a batch. Sentences that are not cached are computed."""
        sentences = list(map(tuple, batch))
        missing = [
            sentence for sentence in dict.fromkeys(sentences) if sentence not in self._vectors
        ]
        new = (
            dict(zip(missing, compute(missing).split([*map(len, missing)]), strict=True))
            if missing
            else {}
        )
        return torch.cat(
            [
                new[sentence] if sentence in new else self._vectors[sentence]
                for sentence in sentences
            ]
        )
