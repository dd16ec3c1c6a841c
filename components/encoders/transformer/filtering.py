"""A multilingual encoder, cut down to the tokens of some languages."""

import json
import logging
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt
from safetensors.torch import save_file

from components.encoders.transformer import vocabulary
from components.encoders.transformer.sources import (
    Source,
    copy_sentence_modules,
    locate,
    parameter_count,
    stored_weights,
)
from components.encoders.transformer.tokenizer import Tokenizer
from components.text.formats.corpora import texts
from pipeline.contracts import Derivation, Pretrained
from pipeline.errors import UserError

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 4096
_WEIGHTS_FILE, _TOKENIZER_FILE = "model.safetensors", "tokenizer.json"


class FilteredEncoder(Derivation):
    """An encoder with only the tokens of some corpora. Write it where an encoder's name goes.

    Special tokens stay, and so do single characters of the corpora's scripts, so that any word in
    those can still be spelt. Text made of kept tokens gives the same outputs as before.

    Args:
        name: A Hub name, a Hugging Face folder or an earlier run.
        corpora: Text files, JSON files, folders of them, or `dataset:part`. Never test data.
        min_count: How often one corpus must use a token.
    """

    def __init__(
        self,
        name: Pretrained,
        corpora: Annotated[list[Path], Field(min_length=1)],
        min_count: PositiveInt = 1,
    ) -> None:
        self._source, self._corpora, self._min_count = locate(name), corpora, min_count

    def write(self, folder: Path) -> dict[str, Any]:
        """Write an ordinary Hugging Face folder, with any head that the original has."""
        tokenizer = Tokenizer(self._source)
        tokenizer.save(folder)
        layout = _read(folder / _TOKENIZER_FILE)
        used, scripts = self._survey(tokenizer)
        kept = vocabulary.ids_to_keep(layout, used, scripts)
        new_ids = {old: new for new, old in enumerate(kept)}
        vocabulary.cut(layout, new_ids)
        _write_tokenizer(folder, layout, new_ids)
        config = _read(self._source.folder / "config.json")
        _write_weights(folder, self._source, config["vocab_size"], kept)
        _write_config(folder, config, new_ids)
        copy_sentence_modules(self._source, folder)
        result = Source(f"the filtered {self._source.name}", folder)
        self._verify(tokenizer, Tokenizer(result), new_ids)
        before, after = parameter_count(self._source), parameter_count(result)
        facts = {
            "scripts": " ".join(sorted(scripts)),
            "tokens": f"{len(kept):,} of {config['vocab_size']:,}",
            "parameters": f"{after:,} of {before:,} ({1 - after / before:.1%} fewer)",
            "size": f"{4 * after / 1e6:,.1f} MB of {4 * before / 1e6:,.1f} MB",
        }
        log.info("Filtered %s: %s.", self._source.name, "; ".join(map(" ".join, facts.items())))
        return self._source.provenance() | facts

    def _survey(self, tokenizer: Tokenizer) -> tuple[set[int], set[str]]:
        used: set[int] = set()
        scripts: set[str] = set()
        for corpus in self._corpora:
            tokens: Counter[int] = Counter()
            characters: Counter[str] = Counter()
            remaining = texts(corpus)
            while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
                for text, encoding in zip(chunk, tokenizer.encode(chunk), strict=True):
                    characters.update(text)
                    tokens.update(encoding.ids.tolist())
            if not (of_corpus := vocabulary.scripts_of(characters)):
                raise UserError(f"The corpus {corpus} holds no words. Name another.")
            used |= {token for token, count in tokens.items() if count >= self._min_count}
            scripts |= of_corpus
        return used, scripts

    def _verify(self, old: Tokenizer, new: Tokenizer, new_ids: Mapping[int, int]) -> None:
        """Tokenizers differ in ways that no list of cases covers, so the result is tried."""
        sample = [text for corpus in self._corpora for text in islice(texts(corpus), 200)]
        for before, after in zip(old.encode(sample), new.encode(sample), strict=True):
            expected = [new_ids.get(token) for token in before.ids.tolist()]
            if None not in expected and expected != after.ids.tolist():
                raise UserError(f"the tokenizer of {self._source.name} can't be filtered safely.")


def _write_tokenizer(folder: Path, layout: dict[str, Any], new_ids: Mapping[int, int]) -> None:
    for file in folder.iterdir():
        if file.name not in ("tokenizer_config.json", "special_tokens_map.json"):
            file.unlink()  # another format's copy of the old vocabulary
    _write(folder / _TOKENIZER_FILE, layout)
    settings = _read(folder / "tokenizer_config.json")
    if added := settings.get("added_tokens_decoder"):
        settings["added_tokens_decoder"] = {new_ids[int(old)]: t for old, t in added.items()}
    _write(folder / "tokenizer_config.json", settings)


def _write_config(folder: Path, config: dict[str, Any], new_ids: Mapping[int, int]) -> None:
    changes = {
        key: new_ids.get(value)
        for key, value in config.items()
        if key.endswith("_token_id") and isinstance(value, int)
    }
    _write(folder / "config.json", config | changes | {"vocab_size": len(new_ids)})


def _write_weights(folder: Path, source: Source, size: int, kept: list[int]) -> None:
    """Every tensor with a row for each token is cut: the table, and an output layer's."""
    weights = {
        name: tensor[kept] if tensor.shape[:1] == (size,) else tensor.contiguous().clone()
        for name, tensor in stored_weights(source)
    }
    save_file(weights, folder / _WEIGHTS_FILE, metadata={"format": "pt"})


def _read(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_bytes())
    return content


def _write(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
