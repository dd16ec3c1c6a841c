"""The reader for sentences with entities and relations."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, NonNegativeInt, StringConstraints, ValidationError

from components.tagging.entities import Entity
from components.tagging.relations import Graph, Relation
from components.text.files import TextFileReader
from components.text.groups import sentence_group
from components.text.json_files import json_entries
from components.text.labels import commonest_case
from pipeline.contracts import Record
from pipeline.errors import UserError

OVERLAP = "an entity inside another: scored in relations, but not tagged"

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Entity(BaseModel):
    type: _Name
    start: NonNegativeInt
    end: NonNegativeInt


class _Relation(BaseModel):
    type: _Name
    head: NonNegativeInt
    tail: NonNegativeInt


class _Sentence(BaseModel):
    tokens: list[str]
    entities: list[_Entity]
    relations: list[_Relation]


class RelationReader(TextFileReader):
    """JSON or JSON Lines with `tokens`, `entities` and `relations`, as CoNLL04 is often shared.

    An entity has a `type`, its first token `start`, and `end`, the token after its last. A relation
    has a `type`, and the numbers of its `head` and `tail` among the entities. All count from 0.
    """

    columns = ("words", "ner", "graph")

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each sentence."""
        sentences = list(_sentences(path, self.encoding))
        _respell([entity for sentence in sentences for entity in sentence.entities])
        _respell([relation for sentence in sentences for relation in sentence.relations])
        for number, sentence in enumerate(sentences, 1):
            place = f"{path}, sentence {number}"
            graph, tags, notes = _graph(sentence, place), ["O"] * len(sentence.tokens), []
            for kind, start, end in sorted(graph.entities, key=lambda own: own.start - own.end):
                if set(tags[start:end]) == {"O"}:
                    tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
                else:
                    notes.append(OVERLAP)
            values = dict(zip(self.columns, (sentence.tokens, tags, graph), strict=True))
            group, text = sentence_group(sentence.tokens), " ".join(sentence.tokens)
            yield Record(str(number), group, values, notes, text=text)


def _sentences(path: Path, encoding: str | None) -> Iterator[_Sentence]:
    for number, entry in enumerate(json_entries(path, encoding), 1):
        try:
            yield _Sentence.model_validate(entry)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise UserError(f"{path}, sentence {number}: {key}: {first['msg']}.") from error


def _respell(typed: Sequence[_Entity | _Relation]) -> None:
    usual = commonest_case(own.type for own in typed)
    for own in typed:
        own.type = usual[own.type]


def _graph(sentence: _Sentence, place: str) -> Graph:
    found = [Entity(own.type, own.start, own.end) for own in sentence.entities]
    if not all(own.start < own.end <= len(sentence.tokens) for own in found):
        raise UserError(f"{place}: an entity lies outside the tokens. `end` is after its last one.")
    if not all(max(own.head, own.tail) < len(found) for own in sentence.relations):
        raise UserError(f"{place}: a relation names an entity that is not there. Count from 0.")
    relations = [Relation(own.type, found[own.head], found[own.tail]) for own in sentence.relations]
    return Graph(list(dict.fromkeys(found)), relations)
