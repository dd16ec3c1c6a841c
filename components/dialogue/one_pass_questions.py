"""The one-pass tracker's questions: first the intent and what the system named, then the slots."""

from collections.abc import Hashable, Iterator, Sequence

from components.dialogue import cues, prompts
from components.dialogue.candidates import Candidate
from components.dialogue.conversation import Belief, View
from components.dialogue.decoding import informed
from components.dialogue.dialogues import SYSTEM, USER
from components.dialogue.layout import Layout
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
    likeliest,
)
from components.dialogue.schema import NO_INTENT, Slot


class OnePassInquiry(Inquiry):
    """Both rounds read the same pass. The second gets the first's answers as cues."""

    def __init__(self, view: View, layout: Layout, candidates: Sequence[Candidate]) -> None:
        super().__init__(view, layout)
        self._candidates = candidates
        self._context = layout.passage_rows(prompts.SERVICE, layout.passage.last)
        # The user may also take up a value from the system's text.
        self._excerpts = {USER: layout.passage.excerpt(), SYSTEM: layout.passage.excerpt(SYSTEM)}

    def rounds(self) -> Iterator[Questions]:
        view, frame = self.view, cues.of_frame(self.view)
        names = [NO_INTENT, *view.service.intent_named]
        options = [
            self._point(prompts.of_intent(n), frame + cues.of_intent(view, n)) for n in names
        ]
        questions: Questions = {INTENT: Choice(self._point(prompts.SERVICE, frame), names, options)}
        for slot in view.slots:
            questions |= self._mention(slot)
        yield questions

        intent, belief = likeliest(self.answers[INTENT]), informed(view, self.answers)
        questions = {}
        for slot in view.slots:
            slot_cues = cues.of_slot(view, slot) + cues.of_slot_in_turn(view, slot, intent, belief)
            query = self._point(prompts.of_slot(slot), frame + slot_cues)
            questions[Key(Asks.REQUESTED_SLOT_GATE, slot.name)] = Choice(query, (False, True))
            if view.service.can_hold(slot.name):
                questions[Key(Asks.SLOT_GATE, slot.name)] = Choice(query, list(Gate))
                questions |= self._filling(slot, query, USER) | self._carrying(slot, query, belief)
        yield questions

    def _mention(self, slot: Slot) -> Questions:
        """It gets no cue from the actions, so those can be its labels."""
        is_useful = not slot.is_categorical or self.view.service.can_hold(slot.name)
        if not (is_useful and self._excerpts[SYSTEM]):
            return {}
        query = self._point(prompts.of_slot(slot), ["of_system", *cues.of_slot(self.view, slot)])
        gate: Questions = {Key(Asks.MENTION_GATE, slot.name): Choice(query, (False, True))}
        return gate | self._filling(slot, query, SYSTEM)

    def _filling(self, slot: Slot, query: Point, speaker: str) -> Questions:
        if slot.is_categorical:
            role = ["of_system"] if speaker == SYSTEM else []
            options = [
                self._point(prompts.of_value(slot, value), role + cues.of_value(self.view, value))
                for value in slot.possible_values
            ]
            return {filler(slot, speaker): Choice(query, slot.possible_values, options)}
        if not (excerpt := self._excerpts[speaker]):
            return {}
        rows = self.layout.passage_rows(prompts.of_slot(slot), excerpt.positions)
        return {filler(slot, speaker): Extraction(query, excerpt, rows)}

    def _carrying(self, slot: Slot, query: Point, belief: Belief) -> Questions:
        outcomes: list[str | None] = [None]
        options = [query._replace(cues=[*query.cues, "not_carried"])]
        mention = belief.mentions.get(slot.name)
        if mention and (not slot.is_categorical or mention.value in slot.possible_values):
            outcomes.append(mention.value)
            options.append(query._replace(cues=[*query.cues, "own_mention"]))
        for candidate in self._candidates:
            if candidate.fits(slot):
                outcomes.append(candidate.value)
                candidate_cues = cues.of_candidate(self.view, candidate, slot)
                options.append(self._point(candidate.item().name, candidate_cues))
        question = Choice(query, outcomes, options)
        return {Key(Asks.CARRY_OVER, slot.name): question} if len(options) > 1 else {}

    def _point(self, item: Hashable, point_cues: Sequence[str]) -> Point:
        return Point(self.layout.rows(item), point_cues, self._context)
