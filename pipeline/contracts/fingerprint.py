"""The one definition of "the same text", by which the engine finds leakage between sets."""

import unicodedata

import regex

# Each group is typed for one another. In lower case, `B` is `b` and its Cyrillic twin is `в`.
_LOOK_ALIKES = (
    *("aа", "bв", "cс", "eе", "hнһ", "iі", "jј", "kк", "mм", "oоο"),
    *("pр", "sѕ", "tт", "xх", "yуүγυ", "əә", "ɵөθ"),
)
_SPELLING = str.maketrans(
    {letter: group[0] for group in _LOOK_ALIKES for letter in group[1:]}
    | {"ҫ": "c\N{COMBINING CEDILLA}", "ʼ": "'", "\N{COMBINING ACUTE ACCENT}": ""}
)
# A sign or a separator is part of its number: -5 is not 5, nor is 1.5 15.
_NOT_CONTENT = regex.compile(r"(?:[^\p{L}\p{M}\p{N}\p{S}%#.,:-]|[.,:-](?!\d)|(?<!\d)[.,:])+")
_SENTENCE_END = regex.compile(r"[!?\n。।؟]|\.(?!\d)|(?<!\d)\.")
_LONGEST_RUN_OF_MARKS = 30
_RUN_OF_MARKS = regex.compile(rf"[\p{{M}}\uff9e\uff9f]{{{_LONGEST_RUN_OF_MARKS}}}")


def fingerprint(text: str) -> str:
    """Equal for two texts that differ only in how they were typed.

    That is: in letter case, spacing, punctuation, stress marks, invisible characters, Unicode's
    forms, or Latin, Cyrillic and Greek letters that look alike.
    """
    return "".join(sentence_fingerprints(text))


def sentence_fingerprints(text: str) -> list[str]:
    """The fingerprint of each sentence. A text of punctuation alone is one, as it is written."""
    folded = normalize_unicode("NFKD", text).casefold().translate(_SPELLING)
    sentences = (_NOT_CONTENT.sub("", sentence) for sentence in _SENTENCE_END.split(folded))
    return list(filter(None, sentences)) or ["".join(folded.split())]


def normalize_unicode(form: str, text: str) -> str:
    """As `unicodedata.normalize`, in linear time.

    That function sorts each run of combining marks in quadratic time. So, as Unicode's stream-safe
    format has it, a run is taken 30 marks at a time. No writing system needs more.
    """
    if text.isascii():
        return text
    ends = [run.end() for run in _RUN_OF_MARKS.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return "".join(unicodedata.normalize(form, piece) for piece in pieces)  # type: ignore[arg-type]
