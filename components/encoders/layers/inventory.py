"""For a network whose layers depend on what the training data holds: its letters, or its tags."""

import json
from collections.abc import Iterable
from pathlib import Path

from pipeline.contracts.neural import Network

_FILE = "inventory.json"


class Inventoried(Network):
    """A subclass calls `set_inventory` in `survey`, and makes those layers in `make_layers`."""

    inventory: list[str]
    numbers: dict[str, int]

    def set_inventory(self, items: Iterable[str]) -> None:
        """Number the distinct `items`, unless it was loaded with its own."""
        if hasattr(self, "inventory"):
            return
        self.inventory = sorted(set(items))
        self.numbers = {item: number for number, item in enumerate(self.inventory)}
        self.make_layers()

    def make_layers(self) -> None:
        """Make the layers that have a row for each item."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """Write the items and the weights."""
        (folder / _FILE).write_text(json.dumps(self.inventory))
        super().save(folder)

    def load(self, folder: Path) -> None:
        """Read the items, and then the weights."""
        self.set_inventory(json.loads((folder / _FILE).read_bytes()))
        super().load(folder)
