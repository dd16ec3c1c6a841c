"""The reader for sentences with entities and relations."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, NonNegativeInt, StringConstraints, ValidationError

from components.tagging.entities import Entity
from components.tagging.relations import Graph, Relation
from components.text.formats.files import TextFileReader
from components.text.formats.json_files import json_entries
from components.text.groups import sentence_group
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
        sentences = list(_sentences(path, self.encoding))
        _respell([entity for sentence in sentences for entity in sentence.entities])
        _respell([relation for sentence in sentences for relation in sentence.relations])
        for number, sentence in enumerate(sentences, 1):
            place = f"{path}, sentence {number}"
            graph, tags, notes = _graph(sentence, place), ["O"] * len(sentence.tokens), []
            for kind, start, end in sorted(
                graph.entities, key=lambda entity: entity.start - entity.end
            ):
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
    usual = commonest_case(item.type for item in typed)
    for item in typed:
        item.type = usual[item.type]


def _graph(sentence: _Sentence, place: str) -> Graph:
    found = [Entity(entity.type, entity.start, entity.end) for entity in sentence.entities]
    if not all(entity.start < entity.end <= len(sentence.tokens) for entity in found):
        raise UserError(f"{place}: an entity lies outside the tokens. `end` is after its last one.")
    if not all(max(link.head, link.tail) < len(found) for link in sentence.relations):
        raise UserError(f"{place}: a relation names an entity that is not there. Count from 0.")
    relations = [
        Relation(link.type, found[link.head], found[link.tail]) for link in sentence.relations
    ]
    return Graph(list(dict.fromkeys(found)), relations)
