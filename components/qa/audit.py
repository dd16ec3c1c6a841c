"""What `check --data` looks for in a set of questions."""

import re
from collections.abc import Iterator, Sequence

from components.qa.answers import Answer, splits_a_word
from pipeline.contracts import Finding, Record

_AUXILIARY = r"is|are|was|were|do|does|did|has|have|had|can|could|would|should"
_YES_NO_QUESTION = re.compile(
    rf"^\W*({_AUXILIARY}|чи)\b|\bли\b|[吗嗎]\W*$|是否|是不是", re.IGNORECASE
)
# "Is it red or blue?" has a span for its answer.
_CHOICE = re.compile(r"\b(or|или|або)\b|[还還]是", re.IGNORECASE)
_YES_NO_ANSWER = re.compile(r"\W*(yes|no|да|нет|так|ні|是|否)\W*", re.IGNORECASE)


def findings(records: Sequence[Record]) -> Iterator[Finding]:
    """Duplicates, and questions that a span can't answer well."""
    seen: set[tuple[str, str]] = set()
    rows: dict[str, list[int]] = {}
    for row, record in enumerate(records):
        context, question, answers = (record.values[k] for k in ("context", "question", "answers"))
        asked = (record.group, " ".join(question.casefold().split()))
        found = {
            "repeats an earlier question on the same context": asked in seen,
            "empty question or context": not (question.strip() and context.strip()),
            "unanswerable": not answers,
            "looks like a yes/no question": _is_yes_no(question, answers),
            "an answer starts or ends inside a word": any(
                splits_a_word(context, edge) for answer in answers for edge in answer.span or ()
            ),
        }
        seen.add(asked)
        for text, applies in found.items():
            rows.setdefault(text, []).extend([row] if applies else [])
    return (Finding(text, found_in) for text, found_in in rows.items())


def _is_yes_no(question: str, answers: list[Answer]) -> bool:
    by_question = _YES_NO_QUESTION.search(question) and not _CHOICE.search(question)
    return bool(by_question or any(_YES_NO_ANSWER.fullmatch(answer.text) for answer in answers))
