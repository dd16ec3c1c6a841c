"""A Hub name or a Hugging Face folder -> a local folder."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from pipeline.contracts.damage import naming_damaged_files
from pipeline.errors import UserError

POOLING_FILE = "1_Pooling/config.json"
MODULES_FILE, PROMPTS_FILE = "modules.json", "config_sentence_transformers.json"
SENTENCE_SETTINGS_FILE = "sentence_bert_config.json"
_MODULE_FILES = "[1-9]_*/*"
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class Source:
    """Where a pretrained model's files are. `revision` is its commit on the Hub."""

    name: str
    folder: Path
    revision: str | None = None

    def provenance(self) -> dict[str, Any]:
        """The model's name and revision, for a run's manifest."""
        return {"name": self.name, "revision": self.revision}


def locate(name: str, with_weights: bool = True) -> Source:
    """Find the files, and touch the network only if the cache lacks some."""
    path = Path(name)
    if path.is_absolute() or path.is_dir():
        source = Source(name, _local_folder(path))
    else:
        folder = _hub_folder(name, with_weights)
        source = Source(name, folder, folder.name)
    # transformers would make up a tokenizer that knows no words.
    if not _holds(source.folder, *_VOCABULARIES):
        raise UserError(f"{name} holds no tokenizer. Save it there with `save_pretrained`.")
    if with_weights and not _holds(source.folder, *_WEIGHTS):
        raise UserError(f"{name} holds no PyTorch weights. Name another encoder.")
    return source


def parameter_count(source: Source) -> int:
    """The encoder's weights without any head, counted from its config."""
    with loading(source), torch.device("meta"):
        config = transformers.AutoConfig.from_pretrained(source.folder)
        return int(transformers.AutoModel.from_config(config).num_parameters())


def stored_weights(source: Source) -> Iterator[tuple[str, torch.Tensor]]:
    """Every tensor of the checkpoint by name, any task head's included."""
    safe, pickled = (sorted(source.folder.glob(pattern)) for pattern in _WEIGHTS)
    for file in safe or pickled:
        yield from (load_file(file) if safe else torch.load(file, "cpu", weights_only=True)).items()


def copy_sentence_modules(source: Source, folder: Path) -> None:
    """The files that tell how sentence-transformers makes a text's vector, if it has them."""
    for pattern in (MODULES_FILE, PROMPTS_FILE, SENTENCE_SETTINGS_FILE, _MODULE_FILES):
        for file in filter(Path.is_file, source.folder.glob(pattern)):
            copy = folder / file.relative_to(source.folder)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)


def saved_size(name: str) -> int:
    """The bytes of an encoder in a run, without fetching its weights."""
    return 4 * parameter_count(locate(name, with_weights=False))


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' bars and reports. We check for missing weights ourselves."""
    logs = transformers.utils.logging
    verbosity, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()


@contextmanager
def loading(source: Source) -> Iterator[None]:
    """Tell in one sentence why transformers could not load `source`."""
    try:
        with quietly(), naming_damaged_files(source.folder):
            yield
    except UserError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"Could not load {source.name}: {cause} Name another encoder.") from error


def _local_folder(path: Path) -> Path:
    if not path.is_dir():
        raise UserError(f"The encoder folder {path} does not exist. Correct the path.")
    return path


def _hub_folder(name: str, with_weights: bool) -> Path:
    def is_whole(folder: Path) -> bool:
        """Each entry of `needed` lists the files of which one must be there."""
        needed = [("config.json",), ("tokenizer_config.json",), _VOCABULARIES]
        modules = (folder / MODULES_FILE).read_text() if _holds(folder, MODULES_FILE) else ""
        for module in re.findall(r"\d_(?:Pooling|Dense)", modules):
            needed.append((f"{module}/config.json",))
            if with_weights and module.endswith("Dense"):
                needed.append(tuple(f"{module}/{file}" for file in _WEIGHTS))
        if with_weights:
            needed.append(_WEIGHTS)
        return all(_holds(folder, *names) for names in needed)

    def snapshot(patterns: list[str], cached: bool) -> Path:
        return Path(
            huggingface_hub.snapshot_download(
                name, allow_patterns=patterns, ignore_patterns="[!1-9]*/*", local_files_only=cached
            )
        )

    with suppress(OSError, ValueError):
        if is_whole(folder := snapshot(["config.json"], cached=True)):
            return folder
    try:
        folder = snapshot(_SMALL_FILES, cached=False)
        for pattern in _WEIGHTS if with_weights else ():
            folder = snapshot([*_SMALL_FILES, pattern, f"[1-9]_*/{pattern}"], cached=False)
            if _holds(folder, pattern):
                break
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"'{name}' is not a folder, and could not be fetched from the Hugging Face Hub: "
            f"{cause} Check the name and the network, or name a local folder."
        ) from error
    return folder


def _holds(folder: Path, *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)
