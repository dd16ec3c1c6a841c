"""Prediction with final weights: the same vectors sooner, and int8 only on request."""

import copy
import subprocess
import sys

import pytest
import torch
from torch import nn

from components.encoders.transformer import cpu_kernels
from components.encoders.transformer.cpu_kernels import Product
from components.encoders.transformer.families import PROVEN
from components.encoders.transformer.model import Transformer
from pipeline import UserError, build_model, evaluate_model, train_model
from tests.support import language, tiny
from tests.support.language import write

TEXTS = ["the key", "Oslo hosts the fair now " * 4, "the fair", "filler"]

needs_int8 = pytest.mark.skipif(
    not cpu_kernels.works(torch.int8) or tiny.DEVICE.type != "cpu", reason="needs oneDNN's int8"
)


def relative_error(found, expected):
    return ((found.float() - expected).norm() / expected.norm()).item()


@pytest.mark.skipif(
    not torch.cpu.get_capabilities().get("avx2"), reason="these kernels are for x86"
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int8])
def test_torch_still_has_the_private_operators(dtype):
    assert cpu_kernels.works(dtype)


@pytest.mark.parametrize("has_avx512", [True, False])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.01)])
@torch.no_grad()
def test_a_product_equals_its_layers(precision, tolerance, has_avx512, monkeypatch):
    monkeypatch.setattr(cpu_kernels, "_has_avx512", lambda: has_avx512)
    torch.manual_seed(0)
    layers = [nn.Linear(128, 40), nn.Linear(128, 24, bias=False)]
    product = Product(layers, then_gelu=True, in_int8=False)
    for rows in (1, 7, 100):
        inputs = torch.randn(2, rows, 256)[..., ::2]
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            outputs = product(inputs)
        for layer, found in zip(layers, outputs, strict=True):
            assert relative_error(found, nn.functional.gelu(layer(inputs))) < tolerance


@needs_int8
@torch.no_grad()
def test_int8_is_near_at_any_magnitude_and_in_any_batch():
    torch.manual_seed(0)
    layer = nn.Linear(131, 50, bias=False)
    layer.weight[:10] = 1  # the sums that could overflow
    inputs = torch.randn(6, 131) * torch.tensor([1e-4, 1, 1e4, 1, 1, 0])[:, None]
    inputs[3] = 5
    product = Product([layer], then_gelu=False, in_int8=True)
    [found] = product(inputs)
    for row in range(5):
        assert 0 < relative_error(found[row], layer(inputs[row])) < 0.03
        assert torch.equal(product(inputs[row : row + 1])[0][0], found[row])
    assert not found[5].any()


@pytest.mark.parametrize("family", [*PROVEN, "mobilebert"])
@torch.no_grad()
def test_each_family_predicts_as_it_trains(family, tmp_path):
    encoder = Transformer(tiny.of_any_family(family, tmp_path)).eval()
    batch, names = encoder.encode(TEXTS), list(encoder.state_dict())
    expected, packing = encoder(batch)
    encoder.prepare_inference(in_int8=False)
    torch.testing.assert_close(
        encoder.first_tokens(batch), packing.first(expected), atol=1e-4, rtol=1e-4
    )
    torch.testing.assert_close(encoder(batch).values, expected, atol=1e-4, rtol=1e-4)
    encoder.prepare_inference(in_int8=True)
    assert relative_error(encoder(batch).values, expected) < 0.3
    assert list(encoder.state_dict()) == names


@torch.no_grad()
def test_weights_that_train_again_are_never_stale(tmp_path):
    encoder = Transformer(tiny.encoder("bert", tmp_path, width=128)).eval()
    batch = encoder.encode(TEXTS[:1])
    encoder.prepare_inference(in_int8=False)
    before = encoder(batch).values
    trained = copy.deepcopy(encoder).train()
    for _ in range(2):
        for name, weight in trained.named_parameters():
            weight *= 1.5 if "dense" in name else 1
        with torch.enable_grad():
            expected = trained.eval()(batch).values
        torch.testing.assert_close(trained(batch).values, expected)
    assert torch.equal(encoder(batch).values, before)


@needs_int8
def test_int8_is_no_part_of_training_and_evaluate_shows_its_cost(encoders, cli):
    settings = {"ENCODER": encoders["bert"], "train.learning_rate": 3e-3, "train.precision": "fp32"}
    train, test = write("a.csv", language.table(80)), write("b.csv", language.table(20, 1))
    model = train_model("classify_transformer", settings, train=train, test=test)
    int8 = {"inference.precision": "int8"}
    scores = evaluate_model(model.run_dir, int8)["b"]
    assert scores["accuracy_without_int8"] == model.scores["b"]["accuracy"]
    [exact], [rounded] = (
        build_model(model.run_dir, changes, outputs=["logits"])(["кошка"]) for changes in ({}, int8)
    )
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.2)
    write("new.txt", "кошка")
    asked = cli("predict", model.run_dir, "--input", "new.txt", "--set", "inference.precision=int8")
    assert "run in int8" in asked.err
    again = train_model(
        "classify_transformer", settings | int8, train=train, test=test, resume=True
    )
    assert again.scores["b"]["accuracy"] == scores["accuracy"]


def test_int8_without_a_transformer_is_refused():
    with pytest.raises(UserError, match="int8 is for transformers"):
        train_model("classify_tfidf", {"inference.precision": "int8"}, train="a.csv")


def test_a_run_without_a_network_does_without_torch():
    train_model("classify_tfidf", train=write("a.csv", language.table(20)))
    program = """
import sys
from pipeline import build_model
from pipeline.cli import main
assert main(["check", "runs/classify_tfidf", "--data"]) == 0
assert main(["predict", "runs/classify_tfidf", "--input", "a.csv", "--output", "b.csv"]) == 0
assert build_model("runs/classify_tfidf")(["кошка"]) == ["animals"]
assert not {"torch", "sklearn", "transformers"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
