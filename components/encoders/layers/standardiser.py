"""A pretrained model's vectors, without what all words have in common: it would drown the rest."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

from components.encoders.words import Sentence

_SAMPLE, _AT_ONCE = 500, 16


class Standardiser(nn.Module):
    """Gives each number a mean of 0 and a deviation of 1 over the training words."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("deviation", torch.ones(size))

    @torch.no_grad()
    def fit(
        self, sentences: Iterable[Sentence], compute: Callable[[Sequence[Sentence]], Tensor]
    ) -> None:
        """On an even sample of the sentences."""
        filled = [sentence for sentence in sentences if sentence]
        if sample := filled[:: 1 + len(filled) // _SAMPLE]:
            starts = range(0, len(sample), _AT_ONCE)
            values = torch.cat([compute(sample[at : at + _AT_ONCE]).float() for at in starts])
            deviation = values.std(0, correction=0)
            self.mean = values.mean(0)
            self.deviation = deviation.clamp(deviation.mean() / 10 + 1e-6)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation
