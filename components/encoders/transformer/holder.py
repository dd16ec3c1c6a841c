"""For a component whose only weights are those of its transformer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from components.encoders.transformer.model import Transformer
from components.encoders.transformer.sources import saved_size
from pipeline.contracts.neural import Network


class TransformerHolder(Network):
    """Its parameter `encoder` names the model, and its folder in a run is a Hugging Face one."""

    encoder: Transformer

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        return saved_size(settings["encoder"])

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        return True

    def save(self, folder: Path) -> None:
        """Write the encoder, with any head of its own."""
        self.encoder.save(folder)

    def load(self, folder: Path) -> None:
        """Nothing is left to load: the constructor was given `folder`."""

    def provenance(self) -> dict[str, Any]:
        return self.encoder.provenance()
