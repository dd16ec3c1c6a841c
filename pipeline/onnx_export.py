"""An exported Hugging Face folder -> the same with `model.onnx` in place of its weights."""

import contextlib
import importlib.util
import io
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from pipeline.errors import UserError

ONNX_FILE = "model.onnx"


def require_onnx() -> None:
    """Raise unless the libraries that write it are installed."""
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript"))):
        raise UserError('--format onnx needs two more libraries: pip install ".[onnx]"')


def convert_to_onnx(folder: Path) -> None:
    """Its batch size and its length are free. Raises unless it gives the network's logits."""
    from onnx.reference import ReferenceEvaluator

    if not (folder / "config.json").exists():
        raise UserError("it is no transformer, so it has no ONNX form. Leave out --format.")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision
    transformers.utils.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(folder)
    stock = getattr(transformers, config.architectures[0])
    network = _Logits(stock.from_pretrained(folder, attn_implementation="eager")).eval()
    names = ["input_ids", "attention_mask"]
    names += ["token_type_ids"] if getattr(config, "type_vocab_size", 0) > 1 else []
    traced, other = (_sample(names, lengths, config) for lengths in ([8, 5], [6, 11, 9]))
    with torch.no_grad():
        expected = network(other)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        try:
            program = torch.onnx.export(
                network,
                kwargs={"inputs": traced},
                input_names=names,
                output_names=list(expected),
                dynamic_shapes={"inputs": {name: {0: "batch", 1: "tokens"} for name in names}},
            )
        except torch.onnx.OnnxExporterError as error:
            raise UserError(f"torch can't write a {stock.__name__} as ONNX.") from error
    assert program is not None
    arrays = {name: values.numpy() for name, values in other.items()}
    found = ReferenceEvaluator(program.model_proto).run(None, arrays)
    for ours, theirs in zip(expected.values(), found, strict=True):
        if not np.allclose(ours.numpy(), theirs, rtol=1e-3, atol=1e-3):
            raise UserError(f"a {stock.__name__} gives other logits as ONNX. Leave out --format.")
    program.save(folder / ONNX_FILE)
    for weights in folder.glob("model*.safetensors*"):
        weights.unlink()


class _Logits(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.network.config.use_cache = False  # type: ignore[union-attr]

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: out for name, out in self.network(**inputs).items() if "logits" in name}


def _sample(names: list[str], lengths: list[int], config: Any) -> dict[str, Tensor]:
    """Padded, or the trace could take a short cut that holds only without padding."""
    places = torch.arange(max(lengths))
    mask = (places < torch.tensor(lengths)[:, None]).long()
    ids = torch.where(mask > 0, 5 + places, getattr(config, "pad_token_id", None) or 0)
    return dict(zip(names, (ids, mask, mask * (places > 3)), strict=False))
