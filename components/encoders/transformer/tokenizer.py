"""Text -> token ids with character offsets, and pairs of texts -> one model input."""

import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import transformers
from numpy.typing import NDArray

from components.encoders.transformer import vocabulary
from components.encoders.transformer.sources import Source, loading
from pipeline.errors import UserError

Ints = NDArray[np.int32]
_CHUNK = 1024
_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokens(NamedTuple):
    """One text without special tokens. `offsets[i]` is token i's start and end, in code points."""

    ids: Ints
    offsets: Ints


class Encoding(NamedTuple):
    """One model input, special tokens included."""

    ids: Ints
    type_ids: Ints


class PairLayout(NamedTuple):
    """A tokenizer's special tokens before, between and after the two texts of a pair."""

    before: Ints
    between: Ints
    after: Ints
    type_ids: Ints  # before, first text, between, second text, after
    vocabulary: int  # a checksum, to tell whether an encoder reads the same ids

    @property
    def special_count(self) -> int:
        """The number of special tokens that it adds to a pair."""
        return len(self.before) + len(self.between) + len(self.after)

    @property
    def single_count(self) -> int:
        """How many tokens it adds to one text alone."""
        return len(self.before) + len(self.after)

    def single(self, ids: Ints) -> Encoding:
        """The model input for one text alone."""
        whole = np.concatenate([self.before, ids, self.after])
        return Encoding(whole, np.zeros_like(whole))

    def second_start(self, first: Ints) -> int:
        """The position at which the second text begins, after the ids `first`."""
        return len(self.before) + len(first) + len(self.between)

    def join(self, first: Ints, second: Ints) -> Encoding:
        """The model input for a pair."""
        parts = (self.before, first, self.between, second, self.after)
        return Encoding(np.concatenate(parts), self.type_ids.repeat([len(part) for part in parts]))


class Tokenizer:
    """A Hugging Face tokenizer that never truncates unasked."""

    def __init__(self, source: Source) -> None:
        self._source = source
        with loading(source):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder)
        if not getattr(self._tokenizer, "is_fast", False):
            raise UserError(f"{source.name} has no tokenizer with offsets. Name another encoder.")
        self._backend = self._tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # "[SEP]" in a user's text is just text

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        """The tokens of each distinct text."""
        distinct = list(dict.fromkeys(texts))
        encodings = self._encodings(distinct, add_special_tokens=False)
        return {
            text: Tokens(np.array(e.ids, np.int32), np.array(e.offsets, np.int32).reshape(-1, 2))
            for text, e in zip(distinct, encodings, strict=True)
        }

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Each text alone as a model input."""
        return [
            Encoding(np.array(encoding.ids, np.int32), np.array(encoding.type_ids, np.int32))
            for encoding in self._encodings(texts, add_special_tokens=True)
        ]

    def encode_windows(
        self, texts: Sequence[str | Sequence[str]], length: int, cut: bool = False, prompt: str = ""
    ) -> list[list[Encoding]]:
        """Each text, or pair of texts, as inputs of at most `length` tokens that hold all of it.

        Args:
            cut: Give one input for each, and drop what does not fit: first of a pair's longer text.
            prompt: It stands ahead of the text in every window.
        """
        sides = [[text] if isinstance(text, str) else text for text in texts]
        sides = [[prompt + first, *second] for first, *second in sides]
        tokens = self.tokenize(text for pair in sides for text in pair)
        lead = len(self.tokenize([prompt.rstrip()])[prompt.rstrip()].ids) if prompt else 0
        layout, windows = self.pair_layout, []
        for pair in sides:
            ids = [tokens[text].ids for text in pair]
            room = length - (layout.special_count if len(ids) > 1 else layout.single_count)
            parts = [_cut(ids, room)] if cut else _divided(ids, room, min(lead, room // 4))
            windows.append([self._joined(*part) for part in parts])
        return windows

    def _joined(self, first: Ints, second: Ints | None = None) -> Encoding:
        layout = self.pair_layout
        encoding = layout.single(first) if second is None else layout.join(first, second)
        if not len(encoding.ids):  # an empty text, and a tokenizer that adds nothing
            return layout.single(np.array([self.start_id or 0], np.int32))
        return encoding

    def unknown_characters(self, texts: Iterable[str]) -> Iterator[str]:
        """Each character of the stretches that it can't spell, as the token that it would be."""
        normaliser, remaining = self._backend.normalizer, iter(texts)
        inside, final = (
            getattr(self._backend.model, mark, None) or ""
            for mark in ("continuing_subword_prefix", "end_of_word_suffix")
        )
        while chunk := list(islice(remaining, _CHUNK)):
            for text, (ids, offsets) in self.tokenize(chunk).items():
                for start, end in offsets[ids == self.unknown_id].tolist():
                    stretch = _readable(text[start:end])
                    normal = normaliser.normalize_str(stretch) if normaliser else stretch
                    for place, character in enumerate("".join(normal.split())):
                        token = inside + character if place else character
                        yield from (token, token + final) if final else (token,)

    def add(self, characters: Sequence[str]) -> None:
        """New tokens, after all others. Text that it could spell splits as before."""
        layout = json.loads(self._backend.to_str())
        vocabulary.extend(layout, characters)
        self._backend.model = self._backend.from_str(json.dumps(layout)).model
        for outdated in ("pair_layout", "vocabulary", "pieces"):
            self.__dict__.pop(outdated, None)

    @cached_property
    def pair_layout(self) -> PairLayout:
        """Read off an encoded pair, so that it holds for any family."""
        pair = self._backend.encode("a", "a")
        texts = ([i for i, s in enumerate(pair.sequence_ids) if s == text] for text in (0, 1))
        cuts = [edge for places in texts for edge in (places[0], places[-1] + 1)]
        before, _, between, _, after = np.split(np.array(pair.ids, np.int32), cuts)
        types = [part[0] if len(part) else 0 for part in np.split(np.array(pair.type_ids), cuts)]
        return PairLayout(before, between, after, np.array(types, np.int32), self.vocabulary)

    @cached_property
    def framing_ids(self) -> list[int]:
        """The tokens that stand around texts, and are no part of them."""
        layout = self.pair_layout
        ids = np.concatenate([layout.before, layout.between, layout.after]).tolist()
        return [*ids, *([] if self.start_id is None else [self.start_id])]

    @cached_property
    def vocabulary(self) -> int:
        """A checksum of the tokens in the order of their ids."""
        ids = self.ids
        return zlib.crc32("\n".join(sorted(ids, key=ids.__getitem__)).encode())

    @property
    def ids(self) -> dict[str, int]:
        """A new table of each token's id."""
        ids: dict[str, int] = self._backend.get_vocab()
        return ids

    @property
    def mask_id(self) -> int | None:
        """The token that stands for a hidden one."""
        number: int | None = self._tokenizer.mask_token_id
        return number

    @property
    def start_id(self) -> int | None:
        """The token that a causal model begins a text with."""
        known = (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id)
        return next((number for number in known if number is not None), None)

    @property
    def unknown_id(self) -> int | None:
        """The token for what it can't spell."""
        number: int | None = self._tokenizer.unk_token_id
        return number

    @cached_property
    def pieces(self) -> list[str]:
        """Each token's text. That of a special token is empty."""
        ids = [[number] for number in range(self._backend.get_vocab_size())]
        texts: list[str] = self._backend.decode_batch(ids)
        return texts

    @property
    def stated_length(self) -> int:
        """The most tokens that its files say the model should read; huge if they don't."""
        return int(self._tokenizer.model_max_length)

    def save(self, folder: Path) -> None:
        """Write it in Hugging Face's format."""
        self._tokenizer.save_pretrained(folder)

    def export(self, folder: Path, **options: bool) -> None:
        """As `save`, but set up so that it tokenizes for others as it does here."""
        with loading(self._source):
            transformers.AutoTokenizer.from_pretrained(
                self._source.folder, split_special_tokens=True, **options
            ).save_pretrained(folder)

    def _encodings(self, texts: Sequence[str], add_special_tokens: bool) -> Iterator[Any]:
        for start in range(0, len(texts), _CHUNK):  # the library's results are large
            readable = list(map(_readable, texts[start : start + _CHUNK]))
            yield from self._backend.encode_batch(readable, add_special_tokens=add_special_tokens)


def _cut(sides: list[Ints], room: int) -> list[Ints]:
    if len(sides) == 1:
        return [sides[0][:room]]
    first = sides[0][: max(room // 2, room - len(sides[1]))]
    return [first, sides[1][: room - len(first)]]


def _divided(sides: list[Ints], room: int, lead: int) -> list[list[Ints]]:
    """Even parts. Each repeats the first `lead` tokens, and the side of a pair that is short."""
    if sum(map(len, sides)) <= room:
        return [sides]
    opening, sides, room = sides[0][:lead], [sides[0][lead:], *sides[1:]], room - lead
    is_long = [len(ids) > room // len(sides) for ids in sides]
    spare = room - sum(len(ids) for ids, long in zip(sides, is_long, strict=True) if not long)
    count = math.ceil(max(map(len, sides)) / (spare // sum(is_long)))
    columns = [
        np.array_split(ids, count) if long else [ids] * count
        for ids, long in zip(sides, is_long, strict=True)
    ]
    return [
        [np.concatenate([opening, first]), *rest] for first, *rest in zip(*columns, strict=True)
    ]


def _readable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
