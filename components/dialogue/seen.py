"""Which services a tracker was trained on."""

import json
from pathlib import Path

from components.dialogue.dialogues import Dialogue, States
from pipeline.contracts import Estimator

_FILE = "services.json"


class SeenServices(Estimator):
    """The services of the training dialogues, by which metrics tell seen from unseen."""

    def fit(self, gold_states: list[States | None]) -> None:
        """Note every service that has a state."""
        self.services = sorted(
            {name for states in gold_states for turn in states or () for name in turn}
        )

    def __call__(self, dialogue: list[Dialogue]) -> list[list[str]]:
        """The same names for each dialogue."""
        return [self.services] * len(dialogue)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(self.services))

    def load(self, folder: Path) -> None:
        self.services = json.loads((folder / _FILE).read_bytes())
