"""A linear-chain CRF. `transitions[a, b]` scores b after a; the last index is a sentence's edge."""

import torch
from torch import Tensor

from pipeline.contracts.packing import Packing, Vectors

IMPOSSIBLE = -1e4
_PAIRS_AT_ONCE = 2**20


def negative_log_likelihood(scores: Vectors, transitions: Tensor, is_allowed: Tensor) -> Tensor:
    """Of all the paths that keep to the allowed tags of each word, summed over the sentences."""
    values, packing = scores
    both = torch.stack([values, values.masked_fill(~is_allowed, IMPOSSIBLE)], 1)
    words, is_word = packing.pad(both).unbind(1), packing.mask[..., None, None].unbind(1)
    steps = transitions[:-1, :-1].exp()
    with torch.autocast(values.device.type, enabled=False):
        paths = words[0] + transitions[-1, :-1]
        for word, is_there in zip(words[1:], is_word[1:], strict=True):
            # A matrix product keeps tags, not tags squared, for the backward pass.
            top = paths.detach().amax(2, keepdim=True)
            onward = ((paths - top).exp() @ steps).clamp(min=1e-30).log() + (top + word)
            paths = torch.where(is_there, onward, paths)
    every, allowed = (paths + transitions[:-1, -1]).logsumexp(2).unbind(1)
    return (every - allowed).sum()


def viterbi(scores: Vectors, transitions: Tensor) -> Tensor:
    """[words]: the tags of each sentence's best path."""
    values, packing = scores
    # Each step scores all pairs of tags, so with many tags few sentences go together.
    at_once = max(1, _PAIRS_AT_ONCE // values.shape[1] ** 2)
    groups = [packing.lengths[at : at + at_once] for at in range(0, len(packing.lengths), at_once)]
    parts = zip(values.split([sum(lengths) for lengths in groups]), groups, strict=True)
    arriving = transitions[:-1, :-1].T.contiguous()
    return torch.cat(
        [
            _best_paths(part, Packing(lengths, packing.device), transitions, arriving)
            for part, lengths in parts
        ]
    )


def _best_paths(values: Tensor, packing: Packing, transitions: Tensor, arriving: Tensor) -> Tensor:
    """`arriving[b, a]` scores b after a. Only the steps of the best path are traced back."""
    words, is_word = packing.pad(values).unbind(1), packing.mask[..., None].unbind(1)
    paths = [words[0] + transitions[-1, :-1]]
    for word, is_there in zip(words[1:], is_word[1:], strict=True):
        onward = torch.where(is_there, (paths[-1][:, None] + arriving).amax(2) + word, paths[-1])
        paths.append(onward - onward.amax(1, keepdim=True))  # a long sum would lose its last digits
    tags = [(paths[-1] + transitions[:-1, -1]).argmax(1)]
    for before, is_there in zip(paths[-2::-1], is_word[:0:-1], strict=True):
        origin = (before + arriving[tags[-1]]).argmax(1)
        tags.append(torch.where(is_there[:, 0], origin, tags[-1]))
    return packing.unpad(torch.stack(tags[::-1], 1))
