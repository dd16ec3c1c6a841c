"""What the readers of one word a line share: their records, and writing tags back."""

import csv
import io
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from components.text.formats.files import TextFileReader, visible_files
from components.text.groups import sentence_group
from pipeline.contracts import Columns, Marked, Record
from pipeline.contracts.file_format import format_suffix
from pipeline.errors import UserError

log = logging.getLogger(__name__)

PREDICTED = "predicted_"
CSV_SEPARATORS = (",", ";")
BLANK_WORD = "a word is only white space"
_LONGEST_ROW_OF_UNDERSCORES = 3


class Block(NamedTuple):
    """A sentence as its file has it. Only the lines at `word_lines` are split into cells."""

    id: str
    lines: list[list[str]]
    word_lines: list[int]
    places: Mapping[str, int]
    separator: str = "\t"

    def column(self, name: str) -> list[str]:
        """Each word's cell in the column `name`."""
        return [self.lines[line][self.places[name]].strip() for line in self.word_lines]

    def words(self) -> list[str]:
        """A word that is only white space, as some tokenizers give, is kept as one space."""
        return [word or " " for word in self.column("words")]

    def text(self, changes: Mapping[str, Sequence[Any]]) -> str:
        """Its lines, with other values in some columns."""
        lines = [list(cells) for cells in self.lines]
        for name, values in changes.items():
            for line, value in zip(self.word_lines, values, strict=True):
                lines[line][self.places[name]] = str(value)
        return "".join(self._joined(cells) + "\n" for cells in lines)

    def _joined(self, cells: Sequence[str]) -> str:
        if self.separator not in CSV_SEPARATORS or len(cells) == 1:  # a comment is one cell
            return self.separator.join(cells)
        row = io.StringIO()
        csv.writer(row, delimiter=self.separator, lineterminator="").writerow(cells)
        return row.getvalue()


class SentenceReader(TextFileReader):
    """A subclass finds a file's `blocks`, and their `values`. Repeated sentences are one group."""

    suffixes: ClassVar[Sequence[str]]

    def blocks(self, file: Path) -> Iterator[Block]:
        """The sentences of one file."""
        raise NotImplementedError

    def values(self, block: Block) -> dict[str, Any]:
        """A sentence's entry in each of the reader's columns."""
        raise NotImplementedError

    def cells(self, predicted: Mapping[str, Any]) -> Mapping[str, Any]:
        """A sentence's predictions, by the columns of the file."""
        return predicted

    def read(self, path: Path) -> Iterator[Record]:
        """One record for each sentence, of a file or of all such files at the top of a folder."""
        # Not subfolders: a treebank's repository keeps drafts in `not-to-release`.
        at_top = [file for file in visible_files(path) if file.parent == path]
        files = (
            [f for f in at_top if format_suffix(f) in self.suffixes] if path.is_dir() else [path]
        )
        if not files:
            raise UserError(f"{path} holds no file ending in {' or '.join(self.suffixes)}.")
        for file in files:
            yield from self.records(file)

    def records(self, file: Path) -> list[Record]:
        """Those of one file."""
        records = list(map(self._record, self.blocks(file)))
        _require_words(file, records)
        return records

    def _record(self, block: Block) -> Record:
        values = self.values(block)
        words = values["words"]
        notes = [] if all(map(str.strip, words)) else [BLANK_WORD]
        values["block"] = block
        return Record(block.id, sentence_group(words), values, notes, text=" ".join(words))

    def write_predictions(self, stem: Path, records: Sequence[Record], outputs: Columns) -> Path:
        """The file as it was, with each output `predicted_<column>` in that column."""
        if not (predicted := self._predicted(outputs)):
            log.warning("No output is named %s<column>: writing JSON Lines.", PREDICTED)
            return super().write_predictions(stem, records, outputs)
        path = stem.with_name(stem.name + self.suffixes[0])
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for row, record in enumerate(records):
                changes = {name: column[row] for name, column in predicted.items()}
                print(record.values["block"].text(self.cells(changes)), file=file)
        return path

    def show(self, record: Record, outputs: Mapping[str, Any]) -> Mapping[str, str | Marked]:
        """The sentence with its wrongly tagged words marked, and a line for each of them."""
        words, shown, wrong = record.values["words"], {}, set[int]()
        for name, guesses in self._predicted(outputs).items():
            pairs = enumerate(zip(record.values[name], guesses, strict=True))
            errors = {at: pair for at, pair in pairs if pair[0] not in (None, pair[1])}
            lines = (f"{words[at]}: {guess}, not {gold}" for at, (gold, guess) in errors.items())
            shown[name] = "\n".join(lines) or "right"
            wrong |= errors.keys()
        spans, start = [], 0
        for at, word in enumerate(words):
            if at in wrong:
                spans.append((start, start + len(word)))
            start += len(word) + 1
        return {"sentence": Marked(" ".join(words), predicted=spans), **shown}

    def _predicted(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        return {n: outputs[PREDICTED + n] for n in self.columns if PREDICTED + n in outputs}


def _require_words(file: Path, records: Sequence[Record]) -> None:
    """For copyright's sake, some treebanks come with `_` in place of their words."""
    hidden = [record for record in records if set(record.values["words"]) == {"_"}]
    long = [r for r in hidden if len(r.values["words"]) > _LONGEST_ROW_OF_UNDERSCORES]
    if long or (hidden and len(hidden) == len(records)):
        raise UserError(
            f"{file}: in {len(hidden):,} of its {len(records):,} sentences, such as "
            f"{(long or hidden)[0].id}, every word is `_`. The file comes without its text: its "
            "README tells how to put the words back."
        )
