"""What a sentence-transformers model does around its transformer, as its own files say."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from components.encoders.transformer.sources import (
    MODULES_FILE,
    POOLING_FILE,
    PROMPTS_FILE,
    SENTENCE_SETTINGS_FILE,
    Source,
    stored_weights,
)
from pipeline.contracts.packing import Packing, Vectors
from pipeline.errors import UserError

# The library has written a flag for each mode, in this order, and later the modes' names.
POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
# E5 needs these, and only its model card says so.
_IS_E5 = re.compile(r"(^|[/-])e5-(small|base|large)(?!.*instruct)[^/]*$").search
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class SentenceModules(nn.Module):
    """The prompts, the pooling and the layers after it. A plain encoder gets the mean.

    Attributes:
        size: The numbers in a text's vector.
        max_length: The tokens that the model was trained to read at once, if it says.
    """

    def __init__(self, source: Source, token_size: int, pooling: str | None) -> None:
        super().__init__()
        settings, prompts = (
            _read(source.folder / name) for name in (SENTENCE_SETTINGS_FILE, PROMPTS_FILE)
        )
        self.lowercase: bool = settings.get("do_lower_case", False)
        self.max_length: int | None = settings.get("max_seq_length")
        self._prompts = prompts.get("prompts") or {}
        if _IS_E5(source.name) and not any(self._prompts.values()):
            self._prompts = _E5_PROMPTS
        self._default_prompt_name = prompts.get("default_prompt_name")
        modules = _read(source.folder / MODULES_FILE)
        kinds = [
            (module["type"].rpartition(".")[2], source.folder / module["path"])
            for module in modules
        ]
        pooler = _read(source.folder / POOLING_FILE)
        self._modes = [pooling] if pooling else _pooling_modes(pooler, source)
        self.includes_prompt: bool = pooler.get("include_prompt", True)
        self.size = token_size * len(self._modes)
        self.layers = nn.Sequential(
            *(
                self._layer(kind, folder, source)
                for kind, folder in kinds
                if kind not in ("Transformer", "Pooling")
            )
        )

    def prompt(self, *names: str) -> str:
        """The first prompt that has one of these names, or else the default one."""
        named = [self._prompts[name] for name in names if name in self._prompts]
        named = named or [self._prompts.get(self._default_prompt_name, "")]
        return next(filter(None, named), "")

    def pool(self, vectors: Vectors, prompt_length: int) -> Tensor:
        """One vector for each sequence, without its first `prompt_length` tokens."""
        values, packing = vectors.values.float(), vectors.packing
        places = packing.positions
        if prompt_length:
            skipped = [min(prompt_length, length - 1) for length in packing.lengths]
            is_kept = places >= packing.tensor(skipped).repeat_interleave(
                packing.tensor(packing.lengths)
            )
            values, places = values[is_kept], places[is_kept]
            packing = Packing(
                [a - b for a, b in zip(packing.lengths, skipped, strict=True)], packing.device
            )
        weights = places[:, None] + 1.0
        poolers: dict[str, Callable[[], Tensor]] = {
            "cls": lambda: packing.first(values),
            "max": lambda: packing.pad(values, -torch.inf).amax(1),
            "mean": lambda: packing.mean(values),
            "mean_sqrt_len_tokens": lambda: (
                packing.sum(values) / packing.tensor(packing.lengths)[:, None].sqrt()
            ),
            "weightedmean": lambda: packing.sum(values * weights) / packing.sum(weights),
            "lasttoken": lambda: packing.last(values),
        }
        return torch.cat([poolers[mode]() for mode in self._modes], 1)

    def save_choices(self, folder: Path) -> None:
        """Add what the model's own files did not say: a chosen pooling, or E5's prompts."""
        (folder / POOLING_FILE).parent.mkdir(exist_ok=True)
        pooler = {
            key: value for key, value in _read(folder / POOLING_FILE).items() if "_mode" not in key
        }
        (folder / POOLING_FILE).write_text(json.dumps(pooler | {"pooling_mode": self._modes}))
        prompts = _read(folder / PROMPTS_FILE) | {"prompts": self._prompts}
        (folder / PROMPTS_FILE).write_text(json.dumps(prompts))

    def _layer(self, kind: str, folder: Path, source: Source) -> nn.Module:
        if kind == "Normalize":
            return _Normalize()
        if kind == "Dropout":
            return nn.Identity()
        settings = _read(folder / "config.json")
        if kind != "Dense" or settings.get("use_residual"):
            raise UserError(
                f"{source.name} has a module {kind} that can't be run here. Name another."
            )
        if settings.get("in_features") != self.size:
            raise UserError(f"the dense layer of {source.name} does not fit. Remove `pooling`.")
        linear = nn.Linear(self.size, settings["out_features"], settings.get("bias", True))
        weights = stored_weights(Source(source.name, folder))
        linear.load_state_dict({name.removeprefix("linear."): tensor for name, tensor in weights})
        self.size = linear.out_features
        return nn.Sequential(linear, _activation(settings.get("activation_function"), source))


class _Normalize(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.normalize(values)


def _activation(name: str | None, source: Source) -> nn.Module:
    """One of torch's own. No code that a model's files name is imported."""
    name = name or "torch.nn.Tanh"
    kind = getattr(nn, name.rpartition(".")[2], None)
    if not (name.startswith("torch.") and isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise UserError(f"{source.name} has the activation {name}, which can't be run here.")
    return kind()


def _pooling_modes(settings: dict[str, Any], source: Source) -> Sequence[str]:
    named = settings.get("pooling_mode") or []
    modes = [named] if isinstance(named, str) else named
    modes = (
        modes or [mode for mode, flag in POOLING_FLAGS.items() if settings.get(flag)] or ["mean"]
    )
    if unknown := set(modes) - set(POOLING_FLAGS):
        raise UserError(
            f"{source.name} pools by '{min(unknown)}', which is unknown. Set `pooling`."
        )
    return modes


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}
