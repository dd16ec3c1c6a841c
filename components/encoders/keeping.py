"""For a component whose only weights are those of its transformer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from components.encoders.sources import saved_size
from components.encoders.transformer import Transformer
from pipeline.contracts.neural import Network


class KeptAsEncoder(Network):
    """Its parameter `encoder` names the model, and its folder in a run is a Hugging Face one."""

    encoder: Transformer

    @staticmethod
    def saved_bytes(settings: Mapping[str, Any]) -> int:
        """The encoder's weights."""
        return saved_size(settings["encoder"])

    @staticmethod
    def fine_tunes(settings: Mapping[str, Any]) -> bool:
        """Its encoder is pretrained."""
        return True

    def save(self, folder: Path) -> None:
        """Write the encoder, with any head of its own."""
        self.encoder.save(folder)

    def load(self, folder: Path) -> None:
        """Nothing is left to load: the constructor was given `folder`."""

    def provenance(self) -> dict[str, Any]:
        """The encoder's name and revision."""
        return self.encoder.provenance()
