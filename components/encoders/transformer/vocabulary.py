"""Cutting and extending a `tokenizer.json`, so that text made of the others splits as before."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pipeline.errors import UserError

Json = dict[str, Any]

LEAST_SCRIPT_SHARE = 0.01
"""Of a corpus's letters. Below it are quotations, such as a Chinese name in an English text."""

_SHARED_SCRIPTS = ("COMBINING", "MODIFIER")


def scripts_of(characters: Mapping[str, int]) -> set[str]:
    """The scripts that a corpus with these counts of characters is written in."""
    letters: Counter[str] = Counter()
    for character, count in characters.items():
        if character.isalpha():
            letters[_script(character)] += count
    return {
        name for name, count in letters.items() if count >= LEAST_SCRIPT_SHARE * letters.total()
    }


def ids_to_keep(tokenizer: Json, used: Iterable[int], scripts: set[str]) -> list[int]:
    """`used`, the special tokens, single characters of `scripts` or of none, and what BPE needs."""
    model, ids = tokenizer["model"], _ids(tokenizer["model"])
    by_bytes = '"ByteLevel"' in json.dumps(tokenizer["pre_tokenizer"])
    kept = {*used, *(token["id"] for token in tokenizer["added_tokens"])}
    for token, index in ids.items():
        bare = re.sub("^(##|▁)(?=.)", "", token)
        is_basic = len(bare) == 1 and (by_bytes or _belongs(bare, scripts))
        if is_basic or re.fullmatch("<0x[0-9A-F]{2}>", token) or token == model.get("unk_token"):
            kept.add(index)
    if model.get("unk_id") is not None:
        kept.add(model["unk_id"])
    made_from: dict[int, list[int]] = defaultdict(list)
    for first, second, merged in _merges(model):
        made_from[ids[merged]] += [ids[first], ids[second]]
    pending = list(kept)
    while pending:
        parts = set(made_from.pop(pending.pop(), ())) - kept
        kept |= parts
        pending += parts
    return sorted(kept)


def cut(tokenizer: Json, new_ids: Mapping[int, int]) -> None:
    """Keep only the tokens that have a new id."""
    model, ids = tokenizer["model"], _ids(tokenizer["model"])
    if "merges" in model:
        model["merges"] = [[a, b] for a, b, merged in _merges(model) if ids[merged] in new_ids]
    if model["type"] == "Unigram":
        model["vocab"] = [entry for index, entry in enumerate(model["vocab"]) if index in new_ids]
        model["unk_id"] = new_ids.get(model["unk_id"])
    else:
        model["vocab"] = {token: new_ids[index] for token, index in ids.items() if index in new_ids}
    for token in tokenizer["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    _renumber(tokenizer["post_processor"] or {}, new_ids)


def extend(tokenizer: Json, characters: Iterable[str]) -> None:
    """Add tokens after all others. The special ones join the model first, to keep their ids."""
    model = tokenizer["model"]
    added = dict(sorted((token["id"], token["content"]) for token in tokenizer["added_tokens"]))
    if model["type"] == "Unigram":  # an id is a place in its list
        apart = [token for index, token in added.items() if index >= len(model["vocab"])]
        rarest = min(score for _, score in model["vocab"])
        model["vocab"] += [[token, rarest] for token in (*apart, *characters)]
    else:
        model["vocab"] |= {token: index for index, token in added.items()}
        first = max(model["vocab"].values()) + 1  # there may be gaps
        model["vocab"] |= {token: index for index, token in enumerate(characters, first)}


def _ids(model: Json) -> dict[str, int]:
    if model["type"] == "Unigram":
        return {token: index for index, (token, _) in enumerate(model["vocab"])}
    if model["type"] not in ("WordPiece", "BPE"):
        raise UserError(f"a {model['type']} tokenizer can't be filtered. Name another encoder.")
    return dict(model["vocab"])


def _merges(model: Json) -> Iterator[tuple[str, str, str]]:
    prefix = model.get("continuing_subword_prefix") or ""
    for first, second in model.get("merges", ()):
        yield first, second, first + second.removeprefix(prefix)


def _renumber(processor: Json, new_ids: Mapping[int, int]) -> None:
    for inner in processor.get("processors", ()):
        _renumber(inner, new_ids)
    for token in processor.get("special_tokens", {}).values():
        token["ids"] = [new_ids[index] for index in token["ids"]]
    for key in processor.keys() & {"cls", "sep"}:
        processor[key][1] = new_ids[processor[key][1]]


def _belongs(character: str, scripts: set[str]) -> bool:
    has_script = unicodedata.category(character)[0] in "LM"
    return not has_script or _script(character) in (*scripts, *_SHARED_SCRIPTS)


def _script(character: str) -> str:
    """Unicode's name of a letter starts with its script: LATIN, CYRILLIC, CJK."""
    return unicodedata.name(character, "").partition(" ")[0]
