"""A linear-chain CRF. `transitions[a, b]` scores b after a; the last index is a sentence's edge."""

import torch
from torch import Tensor

from pipeline.contracts.packing import Vectors

IMPOSSIBLE = -1e4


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
    words, is_word = packing.pad(values).unbind(1), packing.mask[..., None].unbind(1)
    same_tag = torch.arange(values.shape[1], device=values.device)
    paths, origins = words[0] + transitions[-1, :-1], []
    for word, is_there in zip(words[1:], is_word[1:], strict=True):
        best, origin = (paths[:, :, None] + transitions[:-1, :-1]).max(1)
        paths = torch.where(is_there, best + word, paths)
        paths = paths - paths.amax(1, keepdim=True)  # a long sum would lose its last digits
        origins.append(torch.where(is_there, origin, same_tag))
    tags = [(paths + transitions[:-1, -1]).argmax(1, keepdim=True)]
    for origin in reversed(origins):
        tags.append(origin.gather(1, tags[-1]))
    return packing.unpad(torch.cat(tags[::-1], 1))
