import unicodedata
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.text.normaliser import Normaliser
from pipeline.contracts.fingerprint import fingerprint, normalize_unicode

TEXTS = st.text("abpcКӧёй’'é 杭.!,\u0301\u0323", max_size=30).filter(
    lambda text: any(map(str.isalpha, text))
)
RETYPINGS = [
    str.upper,
    lambda text: f"  «{text}»!\n",
    lambda text: text.replace(" ", "\u00a0\t"),
    lambda text: text.replace("'", "’"),
    lambda text: text.replace("a", "а").replace("p", "р"),  # Cyrillic twins
    lambda text: text.replace("b", "b\u00ad"),
    lambda text: text.replace("ё", "ё\u0301"),
    lambda text: unicodedata.normalize("NFD", text),
]


@given(TEXTS, st.lists(st.sampled_from(RETYPINGS), max_size=4))
def test_how_a_text_was_typed_does_not_count(text, retypings):
    retyped = text
    for retype in retypings:
        retyped = retype(retyped)
    assert fingerprint(retyped) == fingerprint(text)


@given(TEXTS, st.sampled_from("zя7州"))
def test_one_more_letter_makes_another_text(text, letter):
    assert fingerprint(text + letter) != fingerprint(text)


@pytest.mark.parametrize(
    ("first", "second"),
    [("1.5 m", "15 m"), ("-5", "5"), ("кӧр", "кор"), (":)", ":("), ("$5", "€5"), ("5%", "5")],
)
def test_what_changes_the_meaning_counts(first, second):
    assert fingerprint(first) != fingerprint(second)


@given(st.text(max_size=25), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_ordinary_text_is_normalised_as_by_unicodedata(text, form):
    assert normalize_unicode(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("process", [fingerprint, lambda text: Normaliser().word(text)])
@given(marks=st.lists(st.sampled_from("\u0301\u0323\u0f73\u0344\uff9e"), min_size=1, max_size=4))
def test_the_work_grows_as_the_text_does(process, marks):
    """`unicodedata` sorts each run of marks by insertion: its work is the run's square."""
    normalize, work = unicodedata.normalize, []

    def counting(form, text):
        decomposed = "".join(normalize("NFKD", character) for character in text)
        runs = groupby(decomposed, key=lambda character: unicodedata.combining(character) > 0)
        work.extend(len(list(run)) ** 2 for is_marks, run in runs if is_marks)
        return normalize(form, text)

    text = "a" + "".join(mark * 1000 for mark in marks)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(unicodedata, "normalize", counting)
        process(text)
    assert 0 < sum(work) < 300 * len(text)
