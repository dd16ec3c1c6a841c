"""The best states that a tracker's decoding can reach."""

from components.dialogue.conversation import Belief
from components.dialogue.decoding import conclude
from components.dialogue.dialogues import Dialogue, States, utterances
from components.dialogue.instances import FrameInstance, replay
from components.dialogue.schema import Schema
from components.dialogue.targets import teach
from components.dialogue.tracker import Tracker


def ceiling_states(
    tracker: Tracker, schema: Schema, dialogue: Dialogue, gold: States, system_actions: bool
) -> States:
    """The states that come out if every head gives its training target."""

    def believe(instance: FrameInstance) -> Belief:
        inquiry = tracker.inquiry(instance.view)
        list(teach(inquiry, instance.truth))  # it fills in the inquiry's answers
        return conclude(instance.view, inquiry.answers)

    return replay(utterances(schema, dialogue), gold, not system_actions, believe)
