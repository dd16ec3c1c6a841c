"""A tracker that reads a whole service in one pass, and carries values over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from components.dialogue import cues, prompts
from components.dialogue.candidates import candidates
from components.dialogue.conversation import View
from components.dialogue.dialogues import Dialogue, States, utterances
from components.dialogue.instances import FrameInstance, frame_instances
from components.dialogue.one_pass_questions import OnePassInquiry
from components.dialogue.questions import Asks, Inquiry, Point
from components.dialogue.schema import NO_INTENT, Schema
from components.dialogue.tracker import KeptShare, MaxLength, Share, Tracker, mean_of
from components.encoders.transformer.model import Transformer
from pipeline.contracts.neural import Head

_CUE_NUMBERS = {cue: number for number, cue in enumerate(cues.CUES)}
_HIDDEN = 512


class OnePassTracker(Tracker):
    """One pass for each frame, over the whole service and the last exchange.

    It reads the state so far and the system's actions, and can take over a value that the system
    named or that another service holds. Without actions, it reads those values from the text.

    Args:
        encoder: A `transformer`.
        slot_gate: Whether the text changes a slot.
        requested_slot_gate: Whether the user asks for a slot.
        intent_classifier: The active intent.
        free_form_filler: A value's span in the text. It needs `match`.
        categorical_filler: One of a slot's possible values.
        mention_gate: Whether the system's text names a value for a slot.
        carry_over: Which earlier value a slot takes over, if any.
        drop_actions: The share of dialogues that are trained on without the system's actions.
        later_frames: The share trained on, of the frames that go on with the same service. The
            others hold nearly all that is carried between services, and are all kept.
        wrong_intents: The share of frames trained on with a previous intent drawn at random, so
            that the tracker learns to recover from its own mistakes.
        max_length: The most tokens in a pass; more are split. By default the encoder's limit.
    """

    def __init__(
        self,
        encoder: Transformer,
        slot_gate: Head,
        requested_slot_gate: Head,
        intent_classifier: Head,
        free_form_filler: Head,
        categorical_filler: Head,
        mention_gate: Head,
        carry_over: Head,
        drop_actions: Share = 0.5,
        later_frames: KeptShare = 0.6,
        wrong_intents: Share = 0.15,
        max_length: MaxLength | None = None,
    ) -> None:
        heads = {
            Asks.SLOT_GATE: slot_gate,
            Asks.REQUESTED_SLOT_GATE: requested_slot_gate,
            Asks.INTENT_CLASSIFIER: intent_classifier,
            Asks.FREE_FORM_FILLER: free_form_filler,
            Asks.CATEGORICAL_FILLER: categorical_filler,
            Asks.MENTION_GATE: mention_gate,
            Asks.CARRY_OVER: carry_over,
        }
        super().__init__(encoder, heads, max_length)
        self.drop_actions, self.later_frames = drop_actions, later_frames
        self.wrong_intents = wrong_intents
        self.from_text = nn.Linear(2 * encoder.size, _HIDDEN)
        self.from_cues = nn.Linear(len(cues.CUES), _HIDDEN, bias=False)
        nn.init.normal_(self.from_cues.weight, std=0.3)  # a cue must count from the first step
        self.to_vector = nn.Linear(_HIDDEN, encoder.size)

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        """A linear filler would give all slots of a pass the same span."""
        if getattr(settings["free_form_filler"], "settings", {}).get("match") is False:
            yield "one pass holds several slots. Give free_form_filler `match: true`."

    def instances(
        self, schema: Schema, dialogue: Dialogue, gold_states: States | None, rng: Random
    ) -> Iterator[FrameInstance]:
        """Frames with their slots in a random order, so that their places teach nothing."""
        said, hide_actions = utterances(schema, dialogue), rng.random() < self.drop_actions
        for view, truth in frame_instances(said, gold_states, hide_actions) if gold_states else ():
            if view.belief.intent is None or view.is_return or rng.random() < self.later_frames:
                belief, slots = view.belief, rng.sample(view.slots, len(view.slots))
                if belief.intent and rng.random() < self.wrong_intents:
                    intent = rng.choice([NO_INTENT, *view.service.intent_named])
                    belief = replace(belief, intent=intent)
                yield FrameInstance(view._replace(belief=belief, slots=slots), truth)

    def inquiry(self, view: View) -> Inquiry:
        """One pass: the service, the other services' values, and the last exchange."""
        service, carriable = view.service, candidates(view)
        prompt = [
            prompts.service_group(service),
            prompts.intent_group(service),
            *(prompts.slot_group(service, slot) for slot in view.slots),
            *([candidate.item()] for candidate in carriable),
        ]
        layout = self.layout([prompt], view.history(len(view.replied_to) + 1))
        return OnePassInquiry(view, layout, carriable)

    def embed(self, tokens: Tensor, points: Sequence[Point], starts: Sequence[int]) -> Tensor:
        """Each point's own vector, changed by its cues and by the user's utterance."""
        plain = super().embed(tokens, points, starts)
        context = mean_of(tokens, [point.context for point in points], starts)
        holds = np.zeros((len(points), len(cues.CUES)), np.float32)
        for row, point in zip(holds, points, strict=True):
            row[[_CUE_NUMBERS[cue] for cue in point.cues]] = 1
        hidden = self.from_text(torch.cat([plain, context], 1))
        hidden = hidden + self.from_cues(torch.from_numpy(holds).to(tokens.device))
        vectors: Tensor = plain + self.to_vector(nn.functional.gelu(hidden))
        return vectors
