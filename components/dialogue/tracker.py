"""What every tracker does: encode frames, put their questions to the heads, and go turn by turn."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Annotated, Any, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from components.dialogue.conversation import Belief, Conversation, View, exchanges
from components.dialogue.decoding import conclude
from components.dialogue.dialogues import Dialogue, States, Utterance, at, utterances
from components.dialogue.heads import FreeFormFiller
from components.dialogue.instances import FrameInstance
from components.dialogue.layout import Layout, Prompt
from components.dialogue.live import SchemaSource, Session, converse
from components.dialogue.passage import Passage
from components.dialogue.questions import Asks, Choice, Inquiry, Key, Point, Question
from components.dialogue.schema import Schema
from components.dialogue.targets import teach
from components.encoders.transformer.model import Transformer
from components.encoders.transformer.tokenizer import Tokens
from pipeline.contracts import Ask
from pipeline.contracts.neural import Head, Loss, Model, require_finite
from pipeline.contracts.packing import Packing, Vectors, within_budget
from pipeline.errors import UserError

MaxLength = Annotated[int, Field(ge=32)]
Share = Annotated[float, Field(ge=0, le=1)]
KeptShare = Annotated[float, Field(gt=0, le=1)]

_Asked = tuple[int, Key, Question]
"""A question, after the number of its frame in the batch."""


class Tracker(Model):
    """A subclass says how a frame is put to the encoder and the heads, in `inquiry`."""

    def __init__(
        self, encoder: Transformer, heads: Mapping[Asks, Head], max_length: int | None
    ) -> None:
        super().__init__()
        if (max_length or 0) > encoder.max_length:
            raise UserError(
                f"the encoder reads at most {encoder.max_length} tokens. Lower max_length."
            )
        self.encoder, self.max_length = encoder, max_length or encoder.max_length
        self.heads = nn.ModuleDict({str(name): head for name, head in heads.items()})
        for head in heads.values():
            head.build(encoder.size)
            if isinstance(head, FreeFormFiller) and (layer := encoder.stored_span_weights()):
                head.start_from(layer)
        tokenizer = encoder.tokenizer
        self._tokenize: Callable[[str], Tokens] = lru_cache(2**14)(
            lambda text: tokenizer.tokenize([text])[text]
        )

    def featurizer_inputs(self, *inputs: list[Any]) -> Iterable[str]:
        """The utterances of the dialogues, which follow the schemas."""
        return (turn.utterance for dialogue in inputs[1] for turn in dialogue.turns)

    def inquiry(self, view: View) -> Inquiry:
        """A frame's passes and questions."""
        raise NotImplementedError

    def layout(self, prompts: Sequence[Prompt], history: Sequence[Utterance]) -> Layout:
        """The passes that read each prompt beside `history`."""
        passage, pair = Passage(history, self._tokenize), self.encoder.tokenizer.pair_layout
        return Layout(prompts, passage, self._tokenize, pair, self.max_length)

    def size(self, instance: FrameInstance) -> int:
        return self.inquiry(instance.view).layout.size

    def forward(self, batch: Sequence[FrameInstance]) -> Loss:
        """The sum of all heads' losses, over the instances."""
        inquiries = [self.inquiry(instance.view) for instance in batch]
        asked, targets = [], []
        for frame, (inquiry, instance) in enumerate(zip(inquiries, batch, strict=True)):
            for key, question, target in teach(inquiry, instance.truth):
                asked.append((frame, key, question))
                targets.append(target)
        tokens = self._encode(inquiries)
        with _full_precision(tokens):
            totals = [
                head.loss(vectors, [targets[number] for number in numbers]).total
                for head, vectors, numbers in self._by_head(tokens, inquiries, asked)
            ]
        return Loss(torch.stack(totals).sum(), len(batch))

    def predict(self, schema: list[Schema], dialogue: list[Dialogue]) -> list[States]:
        """The states of each dialogue. Turn t of all of them is one batch."""
        dialogues = []
        for number, (services, example) in enumerate(zip(schema, dialogue, strict=True)):
            with at(f"dialogue {example.dialogue_id or number}"):
                dialogues.append(list(exchanges(utterances(services, example))))
        conversations = [Conversation() for _ in dialogues]
        frames = sum(
            len(exchange[-1].services) for of_dialogue in dialogues for exchange in of_dialogue
        )
        with self.progress(frames, "frames") as advance:
            for turn in zip_longest(*dialogues):
                going_on = [(c, c.hear(e)) for c, e in zip(conversations, turn, strict=True) if e]
                beliefs = self.beliefs([view for _, views in going_on for view in views])
                for conversation, views in going_on:
                    conversation.believe(list(islice(beliefs, len(views))))
                    advance(len(views))
        return [conversation.states for conversation in conversations]

    def beliefs(self, views: Sequence[View]) -> Iterator[Belief]:
        """What to believe after each of some frames."""
        inquiries = map(self.inquiry, views)
        for batch in within_budget(inquiries, lambda i: i.layout.size, self.max_tokens):
            self._answer(batch)
            yield from (conclude(inquiry.view, inquiry.answers) for inquiry in batch)

    def session(self, schema: SchemaSource, service: str | None = None) -> Session:
        """A live dialogue. `schema` is a file or parsed JSON. A lone service needn't be named."""
        return Session(self._live_beliefs, schema, service)

    def converse(self, ask: Ask) -> Iterator[Any]:
        """A live dialogue at a terminal."""
        return converse(self._live_beliefs, ask)

    def embed(self, tokens: Tensor, points: Sequence[Point], starts: Sequence[int]) -> Tensor:
        """The vector of each point. Its rows count from its entry in `starts`."""
        return mean_of(tokens, [point.rows for point in points], starts)

    def _live_beliefs(self, views: Sequence[View]) -> list[Belief]:
        with self.inference():
            return list(self.beliefs(views))

    def _answer(self, inquiries: Sequence[Inquiry]) -> None:
        tokens = self._encode(inquiries)
        require_finite(tokens)
        for round_ in zip(*(inquiry.rounds() for inquiry in inquiries), strict=True):
            asked = [
                (n, key, q) for n, questions in enumerate(round_) for key, q in questions.items()
            ]
            with _full_precision(tokens):
                for head, vectors, numbers in self._by_head(tokens, inquiries, asked):
                    for number, scores in zip(numbers, head.predict(vectors), strict=True):
                        frame, key, question = asked[number]
                        inquiries[frame].answers[key] = question.answer(scores)

    def _encode(self, inquiries: Sequence[Inquiry]) -> Tensor:
        passes = [encoding for inquiry in inquiries for encoding in inquiry.layout.encodings]
        batches = within_budget(passes, lambda encoding: len(encoding.ids), self.max_tokens)
        return torch.cat([self.encoder(batch).values for batch in batches]).float()

    def _by_head(
        self, tokens: Tensor, inquiries: Sequence[Inquiry], asked: Sequence[_Asked]
    ) -> Iterator[tuple[Head, Vectors, list[int]]]:
        """Each head with the vectors of its questions, and their numbers in `asked`."""
        starts = np.cumsum([0, *(inquiry.layout.size for inquiry in inquiries)]).tolist()
        points: list[Point] = []
        point_starts: list[int] = []
        sequences: dict[Asks, dict[int, list[int]]] = defaultdict(dict)
        for number, (frame, key, question) in enumerate(asked):
            options = question.options if isinstance(question, Choice) else ()
            rows = () if isinstance(question, Choice) else question.rows
            first = len(tokens) + len(points)  # the points' vectors follow the tokens'
            points += [question.query, *options]
            point_starts += [starts[frame]] * (1 + len(options))
            point_rows = range(first, first + 1 + len(options))
            sequences[key.head][number] = [*point_rows, *(starts[frame] + row for row in rows)]
        if points:
            table = torch.cat([tokens, self.embed(tokens, points, point_starts)])
        for name, by_number in sequences.items():
            packing = Packing([len(rows) for rows in by_number.values()], tokens.device)
            values = table.index_select(0, packing.tensor(np.concatenate(list(by_number.values()))))
            yield cast(Head, self.heads[name]), Vectors(values, packing), list(by_number)


def mean_of(tokens: Tensor, bags: Sequence[Sequence[int]], starts: Sequence[int]) -> Tensor:
    """For each bag, the mean of its rows of `tokens`, which count from its start."""
    packing = Packing([len(bag) for bag in bags], tokens.device)
    rows = packing.tensor(np.concatenate(bags) + np.repeat(starts, packing.lengths))
    offsets = packing.tensor(packing.starts)
    return nn.functional.embedding_bag(rows, tokens, offsets, mode="mean")


def _full_precision(tokens: Tensor) -> torch.autocast:
    """For the heads: bf16's eight bits would tie options that the model tells apart."""
    return torch.autocast(tokens.device.type, enabled=False)
