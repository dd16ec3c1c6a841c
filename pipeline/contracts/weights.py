"""A module's weights, to and from safetensors files."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from pipeline.errors import UserError

WEIGHTS_FILE = "weights.safetensors"


def weights(module: nn.Module) -> dict[str, Tensor]:
    """The live tensors that make up a module's state, a tied one under its first name only."""
    first: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in module.state_dict(keep_vars=True).items():
        first.setdefault(id(tensor), (name, tensor.detach()))
    return dict(first.values())


def read_weights(targets: dict[str, Tensor], path: Path) -> None:
    """Fill `targets` from a file that holds exactly those names and shapes."""
    saved = load_file(path)
    for name in sorted(saved.keys() | targets.keys()):
        if name not in saved or name not in targets or saved[name].shape != targets[name].shape:
            raise UserError(
                f"{path} does not fit the model at '{name}': the component now has other layers. "
                "If its `survey` makes layers, its `load` must make them again. If its code has "
                "changed since training, restore it, or train again with --overwrite."
            )
        with torch.no_grad():
            targets[name].copy_(saved[name])
