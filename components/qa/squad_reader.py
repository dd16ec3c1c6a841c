"""The reader for extractive QA data."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from components.qa import audit
from components.qa.answers import is_at, locate
from components.text.formats.files import TextEncoding, TextFileReader
from components.text.formats.squad import Question, read_questions
from components.text.groups import text_group
from pipeline.contracts import Columns, Finding, Marked, Record, to_json
from pipeline.errors import UserError

log = logging.getLogger(__name__)

REPAIRED = "answer offset repaired"
NOT_FOUND = "answer not in its context"
NO_ANSWER = "(no answer)"


class SquadReader(TextFileReader):
    """Questions in the SQuAD 1.1 or 2.0 layout, or in Hugging Face's JSON Lines; gzipped or not.

    An answer whose offset is wrong is located in its context. One that can't be is left out of
    training, and still scored. Both are counted. Questions are grouped by their context.

    Args:
        language: The set's language code. It chooses the rules of `answer_em` and `answer_f1`.
        questions_from: A parallel file, such as another language's of XQuAD. Each question is
            replaced by the one with its id there.
    """

    columns = ("context", "question", "answers", "language")

    per_file_settings = ("encoding", "language", "questions_from")

    def __init__(
        self,
        language: str | None = None,
        questions_from: Path | None = None,
        encoding: TextEncoding | None = None,
    ) -> None:
        super().__init__(encoding)
        self.language, self._questions_from = language, questions_from

    def read(self, path: Path) -> Iterator[Record]:
        """One record per question. `answers` is empty if the question is unanswerable."""
        contexts: dict[str, tuple[str, str]] = {}
        for entry in self._questions(path):
            if entry.context not in contexts:  # flat files repeat it, and one copy is enough
                contexts[entry.context] = entry.context, text_group(entry.context)
            context, group = contexts[entry.context]
            answers = [locate(context, text, start) for text, start in entry.answers]
            notes = [
                REPAIRED if answer.span else NOT_FOUND
                for answer, claimed in zip(answers, entry.answers, strict=True)
                if not (answer.span and is_at(context, *claimed))
            ]
            values = (context, entry.question, answers, self.language)
            columns = dict(zip(self.columns, values, strict=True))
            yield Record(entry.id, group, columns, notes, text=context)

    def _questions(self, path: Path) -> Iterator[Question]:
        parallel = self._questions_from
        translated = read_questions(parallel, self.encoding) if parallel else ()
        wordings = {entry.id: entry.question for entry in translated}
        for entry in read_questions(path, self.encoding):
            if parallel and entry.id not in wordings:
                raise UserError(f"{parallel} lacks the question {entry.id}. Name a parallel file.")
            yield entry._replace(question=wordings.get(entry.id, entry.question))

    def audit(self, records: Sequence[Record]) -> Iterator[Finding]:
        """Duplicates, yes/no questions and the like."""
        return audit.findings(records)

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str | Marked]:
        """The gold and the predicted spans, marked in the context."""
        if not isinstance(answer := outputs.get("answer"), str):
            return super().show(record, outputs)
        context, golds = record.values["context"], record.values["answers"]
        predicted = locate(context, answer, outputs.get("start")).span
        spans = [gold.span for gold in golds if gold.span]
        confidence = (
            f"  (confidence {outputs['score']:.2f})" if answer and "score" in outputs else ""
        )
        return {
            "question": record.values["question"],
            "gold": "\n".join(dict.fromkeys(gold.text for gold in golds)) or NO_ANSWER,
            "predicted": (answer or NO_ANSWER) + confidence,
            "context": Marked(context, spans, [predicted] if predicted else []),
        }

    def write_predictions(self, stem: Path, records: Sequence[Record], outputs: Columns) -> Path:
        """The official scripts' format, `{id: answer}`, from the output `answer`."""
        ids = [record.id for record in records]
        if "answer" not in outputs or len(set(ids)) < len(ids):
            log.warning(
                "SQuAD's format needs distinct ids and an output `answer`: writing JSON Lines."
            )
            return super().write_predictions(stem, records, outputs)
        path = stem.with_name(f"{stem.name}.json")
        path.write_text(to_json(dict(zip(ids, outputs["answer"], strict=True))), encoding="utf-8")
        return path
