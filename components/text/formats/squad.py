"""Questions from a file in SQuAD's layout or in Hugging Face's flat one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from components.text.formats.json_files import json_values
from pipeline.errors import UserError

T = TypeVar("T")
_TYPE_WORDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}


class Question(NamedTuple):
    """A question as the file has it. Each answer is its text and the offset claimed for it."""

    id: str
    context: str
    question: str
    answers: list[tuple[str, int | None]]


def read_questions(path: Path, encoding: str | None = None) -> Iterator[Question]:
    """Every question, in file order. One without an id gets its number in the file."""
    for number, (place, context, entry) in enumerate(_entries(path, encoding), 1):
        question = _field(entry, "question", str, place)
        name = _get(entry, "id")
        name = str(number if name is None else name)
        yield Question(name, context, question, _answers(entry, f"{place} (id {name})"))


def _entries(path: Path, encoding: str | None) -> Iterator[tuple[str, str, Any]]:
    for line, value in json_values(path, encoding):
        data = _get(value, "data") if isinstance(value, dict) else value
        if not isinstance(data, list):
            yield from _article_or_row(value, f"{path}, line {line}")
            continue
        for index, item in enumerate(data):
            yield from _article_or_row(item, f"{path}: data[{index}]")


def _article_or_row(item: Any, place: str) -> Iterator[tuple[str, str, Any]]:
    if _get(item, "question") is not None:
        yield place, _field(item, "context", str, place), item
        return
    if _get(item, "paragraphs") is None:
        raise UserError(
            f"{place}: this is not SQuAD data. Write articles with paragraphs[].context and "
            "paragraphs[].qas[], or rows with context, question and answers."
        )
    for index, paragraph in enumerate(_field(item, "paragraphs", list, place)):
        where = f"{place}.paragraphs[{index}]"
        context = _field(paragraph, "context", str, where)
        for position, entry in enumerate(_field(paragraph, "qas", list, where)):
            yield f"{where}.qas[{position}]", context, entry


def _answers(entry: Any, place: str) -> list[tuple[str, int | None]]:
    answers = _get(entry, "answers")
    is_impossible = str(_get(entry, "is_impossible")).lower() in ("true", "1")
    if answers is None and is_impossible:
        return []
    if isinstance(answers, dict):  # Hugging Face's layout: parallel lists
        if _get(answers, "text") is None:
            raise UserError(f"{place}: 'answers' has no 'text'. Add the list of answer texts.")
        texts, starts = (_as_list(_get(answers, key)) for key in ("text", "answer_start"))
        pairs = list(zip(texts, starts + [None] * len(texts), strict=False))
    elif isinstance(answers, list):
        pairs = [
            (_get(a, "text"), _get(a, "answer_start")) if isinstance(a, dict) else (a, None)
            for a in answers
        ]
    else:
        raise UserError(
            f"{place}: 'answers' is missing or not a list. Give the answers, or [] if the context "
            "holds none. For questions without labels, use `predict`."
        )
    for text, _ in pairs:
        if type(text) not in (str, int):
            raise UserError(f"{place}: an answer's 'text' is {text!r}. Write it in quotes.")
    given = [(str(text), _offset(start)) for text, start in pairs if str(text).strip()]
    if is_impossible and given:
        raise UserError(f"{place}: it has an answer, yet 'is_impossible' is true. Remove one.")
    # Labelling tools leave a blank answer for "no answer", and also for yes or no, which is one.
    categories = {str(_get(answer, "answer_category")).lower() for answer in _as_list(answers)}
    return given or [(word, None) for word in ("yes", "no") if word in categories]


def _offset(value: Any) -> int | None:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _get(entry: Any, key: str) -> Any:
    """The value of `key`, in whatever letter case it is written."""
    if not isinstance(entry, dict):
        return None
    if key in entry:
        return entry[key]
    return next((value for name, value in entry.items() if name.strip().lower() == key), None)


def _field(entry: Any, key: str, kind: type[T], place: str) -> T:
    value = _get(entry, key)
    if not isinstance(value, kind):
        found = "is missing" if value is None else f"is {repr(value)[:60]}"
        raise UserError(f"{place}: '{key}' {found}. It must be {_TYPE_WORDS[kind]}.")
    return value
