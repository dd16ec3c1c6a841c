import shutil
from contextlib import nullcontext
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from components.encoders.layers.dropout import dropout
from components.encoders.layers.span_head import SpanHead
from components.encoders.transformer import attention
from components.encoders.transformer.families import PROVEN
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.options import FineTuningOptions
from components.encoders.transformer.sources import locate
from pipeline import Packing, UserError
from tests.support import tiny

PAIRS = [("What?", "The key is   brass  now."), ("Где?", "filler " * 30), ("x", "杭州")]


def encodings(encoder):
    tokens = encoder.tokenizer.tokenize(text for pair in PAIRS for text in pair)
    return [encoder.tokenizer.pair_layout.join(tokens[a].ids, tokens[b].ids) for a, b in PAIRS]


def outputs_and_gradients(encoder):
    vectors = encoder.train()(encodings(encoder)).values
    torch.manual_seed(0)
    (vectors * torch.randn_like(vectors)).sum().backward()
    return vectors, {name: weight.grad for name, weight in encoder.named_parameters()}


@pytest.mark.parametrize("family", [name for name in PROVEN if PROVEN[name].batching == "packed"])
@pytest.mark.parametrize("path", ["cpu", "cpu with dropout", "gpu"])
def test_packed_equals_padded_in_outputs_and_gradients(encoders, family, path, monkeypatch):
    if path == "gpu":
        monkeypatch.setattr(attention, "one_by_one", attention.all_at_once)
    rate = 1e-12 if path == "cpu with dropout" else 0.0
    folder = encoders.get(family) or tiny.of_any_family(family, Path(family).resolve())
    packed, padded = (
        Transformer(folder, FineTuningOptions(packed, dropout=rate)) for packed in (True, False)
    )
    assert (packed.packed, padded.packed) == (True, False)
    ours, stock = outputs_and_gradients(packed), outputs_and_gradients(padded)
    assert all(gradient is not None for gradient in ours[1].values())
    torch.testing.assert_close(ours, stock, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_it_equals_the_stock_tokenizer_and_model_one_pair_at_a_time(encoders, family):
    encoder = Transformer(encoders[family]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoders[family])
    stock = transformers.AutoModel.from_pretrained(encoders[family])
    expected = [stock(**tokenizer(a, b, return_tensors="pt"))[0][0] for a, b in PAIRS]
    assert (encoder.packed, encoder.max_length) == (True, 512)
    torch.testing.assert_close(encoder(encodings(encoder)).values, torch.cat(expected))


def test_the_gpu_path_never_reads_a_value_from_the_device(encoders, monkeypatch):
    """A meta tensor has no values, so anything that would wait for a GPU raises."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # meta has none
    encoder, head = Transformer(encoders["bert"]), SpanHead()
    head.build(encoder.size)
    batch = encodings(encoder)
    loss = head.to("meta").loss(encoder.to("meta").train()(batch), [(1, 2)] * len(batch))
    loss.total.backward()
    assert all(weight.grad.is_meta for weight in encoder.parameters())


@pytest.mark.parametrize("rate", [0.1, 0.5])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_keeps_its_rate_and_scale(rate, dtype):
    torch.manual_seed(0)
    values = (torch.rand(1001, 999) + 1).to(dtype).requires_grad_()
    dropped = dropout(values, rate)
    kept = dropped != 0
    assert kept.float().mean().item() == pytest.approx(1 - rate, abs=0.002)
    assert (dropped[kept].double() / values[kept]).mean().item() == pytest.approx(
        1 / (1 - rate), 3e-4
    )
    assert abs(np.corrcoef(kept.flatten()[:-1], kept.flatten()[1:])[0, 1]) < 0.005
    dropped.sum().backward()
    torch.testing.assert_close(values.grad, (kept / (1 - rate)).to(dtype), atol=0, rtol=1e-4)
    assert not torch.equal(dropout(values, rate), dropped)


@pytest.mark.parametrize("attend", [attention.one_by_one, attention.all_at_once])
def test_attention_dropout_keeps_the_mean(attend):
    torch.manual_seed(0)
    query, ones = torch.zeros(300, 4, 8), torch.ones(300, 4, 8)
    output = attend(query, query, ones, Packing([200, 100], query.device), 1.0, 0.2)
    assert output.mean().item() == pytest.approx(1, abs=0.01)
    assert output[200:].std().item() == pytest.approx((0.2 / 0.8 / 100) ** 0.5, rel=0.15)


def test_special_tokens_and_broken_characters_in_a_text_are_text(encoders):
    tokenizer = Transformer(encoders["bert"]).tokenizer
    [tokens] = tokenizer.tokenize(["[SEP] \ud83d key"]).values()
    assert tokenizer.pair_layout.after[0] not in tokens.ids
    assert tokens.offsets[-1].tolist() == [8, 11]


def test_incomplete_folders_are_refused(encoders):
    folder = Path(shutil.copytree(encoders["bert"], "copy")).resolve()
    weights = {k: v.clone() for k, v in load_file(folder / "model.safetensors").items()}
    save_file(
        {k: v for k, v in weights.items() if "layer.1" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(UserError, match="They would be random"):
        Transformer(str(folder))
    (folder / "tokenizer.json").unlink()
    with pytest.raises(UserError, match="holds no tokenizer"):
        Transformer(str(folder))


def test_a_cached_model_needs_no_network(real_reader, monkeypatch):
    download = huggingface_hub.snapshot_download

    def offline(name, **options):
        assert options["local_files_only"]
        return download(name, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    assert len(locate(real_reader).revision) == 40


def test_texts_that_it_cannot_spell_are_told_of(encoders, caplog):
    encoder = Transformer(encoders["bert"])
    encoder(encoder.encode(["the key", ""]))
    assert not caplog.text
    encoder(encoder.encode(["the kӧy"] * 9))
    assert "45% of the tokens so far are unknown" in caplog.text
