"""The flash kernel and CUDA graphs, against transformers' padded path."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from components.encoders.transformer.attention import Edges, by_flash
from components.encoders.transformer.cuda_graphs import fill_up
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.options import FineTuningOptions
from components.encoders.transformer.tokenizer import Encoding
from tests.support import tiny

on_ampere = pytest.mark.skipif(
    not torch.cuda.is_available() or torch.cuda.get_device_capability() < (8, 0),
    reason="needs an NVIDIA GPU from Ampere on",
)
# A shape again with other edges, a larger one, a smaller one again, and one without fillers.
BATCHES = [[40, 7, 200], [3, 90, 11], [500, 1, 512, 300] * 4, [20, 20, 9], [256]]


@given(st.lists(st.integers(1, 512), min_size=1, max_size=300), st.integers(1, 512))
def test_fillers_cover_the_rest_of_the_shape(lengths, longest):
    lengths = [min(length, longest) for length in lengths]
    shape, edges = fill_up(lengths, longest)
    sizes = np.diff(edges)
    assert sizes[: len(lengths)].tolist() == lengths
    assert (len(sizes), edges[-1]) == (shape.sequences, shape.tokens)
    assert 0 <= sizes.min() <= sizes.max() <= longest
    assert shape.tokens - sum(lengths) < max(256, sum(lengths) / 8)


def loss(encoder, lengths, dtype=torch.float16):
    rng = np.random.default_rng(lengths)
    batch = [Encoding(rng.integers(5, 40, n), np.zeros(n, int)) for n in lengths]
    with torch.autocast("cuda", dtype):
        vectors = encoder(batch).values
    weights = torch.tensor(rng.normal(size=vectors.shape), dtype=torch.float32).cuda()
    return vectors, (vectors * weights).sum()


def gradients(encoder):
    return torch.cat([w.grad.flatten() for w in encoder.parameters() if w.requires_grad])


def assert_near(ours, stock, tolerance=5e-3):
    assert (ours - stock).norm() < tolerance * stock.norm()


def pair(folder):
    return [
        Transformer(folder, FineTuningOptions(packed, dropout=0.0)).cuda().train()
        for packed in (True, False)
    ]


@on_ampere
@pytest.mark.parametrize("family", tiny.PACKED)
def test_gradients_add_up_as_the_weights_move_and_freeze(encoders, family):
    both = ours, stock = pair(encoders[family])
    for turn, lengths in enumerate(BATCHES * 2):
        (vectors, total), (expected, stock_total) = (loss(encoder, lengths) for encoder in both)
        assert "Replay" in vectors.grad_fn.name()
        total.backward()
        stock_total.backward()
        assert_near(vectors, expected)
        assert_near(gradients(ours), gradients(stock))
        for encoder in both:
            for weight in encoder.parameters():
                weight.data.mul_(1.1)
            for weight in encoder.pretrained_layers()[0]:
                weight.requires_grad_(turn != 6)


@on_ampere
def test_bf16_with_heads_of_the_usual_size(tmp_path):
    both = pair(tiny.encoder("bert", tmp_path / "wide", width=128))
    for lengths in BATCHES:
        for encoder in both:
            encoder.zero_grad()
            loss(encoder, lengths, torch.bfloat16)[1].backward()
        assert_near(*map(gradients, both), tolerance=4e-2)


@on_ampere
def test_two_passes_may_share_a_backward_pass(encoders):
    both = ours, stock = pair(encoders["bert"])
    for encoder in both * 2:
        (loss(encoder, BATCHES[0])[1] + loss(encoder, BATCHES[1])[1]).backward()
    assert_near(gradients(ours), gradients(stock))
    assert_near(*(loss(encoder.eval(), BATCHES[2])[0] for encoder in both))


@on_ampere
def test_the_seed_alone_decides_the_dropout(encoders):
    encoder, found = (
        Transformer(encoders["bert"], FineTuningOptions(dropout=0.3)).cuda().train(),
        [],
    )
    for seed in (0, 1, 0):  # the first turn captures
        torch.manual_seed(seed)
        vectors, total = loss(encoder, BATCHES[0])
        total.backward()
        found.append(vectors)
    assert torch.equal(found[0], found[2])
    assert not torch.equal(found[0], found[1])


@on_ampere
def test_a_replay_draws_the_dropout_of_a_plain_pass_in_both_directions(encoders):
    replayed, plain = (
        Transformer(encoders["bert"], FineTuningOptions(dropout=0.3)).cuda().train()
        for _ in range(2)
    )
    edges = Edges(torch.from_numpy(fill_up([200, 56], 512)[1]).cuda(), 512)
    plain._runner._run_packed = lambda inputs, packing: plain._network(
        inputs["input_ids"][None], position_ids=packing.positions[None], packing=edges
    ).last_hidden_state[0]
    for seed in range(3):
        for encoder in (replayed, plain):
            torch.manual_seed(seed)
            loss(encoder, [200, 56])[1].backward()
        assert_near(gradients(replayed), gradients(plain))


@on_ampere
def test_flash_dropout_keeps_the_mean():
    ones = torch.ones(300, 4, 8, dtype=torch.float16).cuda()
    edges = Edges(torch.tensor([0, 200, 300], dtype=torch.int32).cuda(), 200)
    output = by_flash(ones * 0, ones * 0, ones, edges, 1.0, 0.2).float()
    assert output.mean().item() == pytest.approx(1, abs=0.01)
    assert output[200:].std().item() == pytest.approx((0.2 / 0.8 / 100) ** 0.5, rel=0.15)


@on_ampere
def test_flash_drops_the_same_weights_in_both_directions():
    """The output is linear in the values, so their gradient gives it back only with one mask."""
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 300, 4, 64, dtype=torch.float16).cuda()
    edges = Edges(torch.tensor([0, 200, 300, 300], dtype=torch.int32).cuda(), 512)
    output = by_flash(query, key, value.requires_grad_(), edges, 0.125, 0.3)
    output.backward(output.detach())
    assert (value.grad.float() * value).sum().item() == pytest.approx(
        output.float().square().sum().item(), rel=1e-2
    )
