"""GOLOMB: state tracking as reading comprehension (Gulyaev et al., 2020)."""

from collections.abc import Iterator
from random import Random

from pydantic import PositiveInt

from components.dialogue import prompts
from components.dialogue.conversation import View
from components.dialogue.dialogues import Dialogue, States, utterances
from components.dialogue.instances import FrameInstance, Truth, frame_instances
from components.dialogue.layout import Layout
from components.dialogue.passage import occurrence
from components.dialogue.questions import (
    INTENT,
    Asks,
    Choice,
    Extraction,
    Gate,
    Inquiry,
    Key,
    Point,
    Questions,
    filler,
)
from components.dialogue.schema import DONTCARE, NO_INTENT, Schema, Slot
from components.dialogue.tracker import KeptShare, MaxLength, Tracker
from components.encoders.transformer.model import Transformer
from pipeline.contracts.neural import Head


class Golomb(Tracker):
    """GOLOMB: a pass for each slot, with the schema as the question and the history as context.

    It reads neither the system's actions nor the state so far.

    Args:
        encoder: A `transformer`. One that was trained for QA brings its span layer along.
        slot_gate: Whether the slot changes.
        requested_slot_gate: Whether the user asks for the slot.
        intent_classifier: The active intent.
        free_form_filler: A value's span in the history.
        categorical_filler: One of the slot's possible values.
        history: How many utterances it reads, the user's last included.
        max_length: The most tokens in a pass; more are split. By default the encoder's limit.
        idle_categorical: The share of categorical slots trained on, of those with nothing to tell.
        idle_free_form: The same for free-form slots.
    """

    def __init__(
        self,
        encoder: Transformer,
        slot_gate: Head,
        requested_slot_gate: Head,
        intent_classifier: Head,
        free_form_filler: Head,
        categorical_filler: Head,
        history: PositiveInt = 2,
        max_length: MaxLength | None = None,
        idle_categorical: KeptShare = 0.1,
        idle_free_form: KeptShare = 0.2,
    ) -> None:
        heads = {
            Asks.SLOT_GATE: slot_gate,
            Asks.REQUESTED_SLOT_GATE: requested_slot_gate,
            Asks.INTENT_CLASSIFIER: intent_classifier,
            Asks.FREE_FORM_FILLER: free_form_filler,
            Asks.CATEGORICAL_FILLER: categorical_filler,
        }
        super().__init__(encoder, heads, max_length)
        self.history = history
        self._idle_share = {True: idle_categorical, False: idle_free_form}

    def instances(
        self, schema: Schema, dialogue: Dialogue, gold_states: States | None, rng: Random
    ) -> Iterator[FrameInstance]:
        """Each slot that a frame changes or asks for, and a sample of the others."""
        said = utterances(schema, dialogue)
        for view, truth in (
            frame_instances(said, gold_states, hide_actions=True) if gold_states else ()
        ):
            for slot in view.slots:
                is_busy = truth.is_requested(slot.name) or self._shows_change(view, truth, slot)
                if is_busy or rng.random() < self._idle_share[slot.is_categorical]:
                    yield FrameInstance(view._replace(slots=[slot]), truth)
            if not view.slots:
                yield FrameInstance(view, truth)

    def inquiry(self, view: View) -> Inquiry:
        """One pass for each slot. All of them read the intents, and their scores are averaged."""
        shared = [prompts.service_group(view.service), prompts.intent_group(view.service)]
        passes = [[*shared, prompts.slot_group(view.service, slot)] for slot in view.slots]
        layout = self.layout(passes or [shared], view.history(self.history))
        return _Inquiry(view, layout, self._idle_share)

    def _shows_change(self, view: View, truth: Truth, slot: Slot) -> bool:
        wordings = truth.wordings(slot.name)
        return truth.looks_new(slot.name) and (
            slot.is_categorical
            or DONTCARE in wordings
            or any(occurrence(turn.text, wordings) for turn in view.history(self.history))
        )


class _Inquiry(Inquiry):
    knows_state = False

    def __init__(self, view: View, layout: Layout, idle_share: dict[bool, float]) -> None:
        super().__init__(view, layout)
        self._idle_share = idle_share
        self._excerpt = layout.passage.excerpt()

    def rounds(self) -> Iterator[Questions]:
        names = [NO_INTENT, *self.view.service.intent_named]
        options = [Point(self.layout.rows(prompts.of_intent(name))) for name in names]
        questions: Questions = {
            INTENT: Choice(Point(self.layout.openings(prompts.SERVICE)), names, options)
        }
        for slot in self.view.slots:
            questions |= self._about(slot)
        yield questions

    def _about(self, slot: Slot) -> Questions:
        layout, item = self.layout, prompts.of_slot(slot)
        query = Point(layout.openings(item))
        idle = 1 / self._idle_share[slot.is_categorical]
        questions: Questions = {
            Key(Asks.REQUESTED_SLOT_GATE, slot.name): Choice(query, (False, True), odds=(idle, 1))
        }
        if not self.view.service.can_hold(slot.name):
            return questions
        questions[Key(Asks.SLOT_GATE, slot.name)] = Choice(query, list(Gate), odds=(idle, 1, 1))
        if slot.is_categorical:
            options = [Point(layout.rows(prompts.of_value(slot, v))) for v in slot.possible_values]
            questions[filler(slot)] = Choice(query, slot.possible_values, options)
        elif self._excerpt:
            rows = layout.passage_rows(item, self._excerpt.positions)
            questions[filler(slot)] = Extraction(query, self._excerpt, rows)
        return questions
