import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.text.normaliser import Normaliser
from components.text.tokenizers import whitespace_tokenizer, word_tokenizer


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("кöр", "кӧр"),
        ("КÖР", "кӧр"),
        ("ко\u0308р", "кӧр"),
        ("кo\u0308р", "кӧр"),
        ("сiйö", "сійӧ"),
        ("арhан", "арһан"),
        ("hγγжэ", "һүүжэ"),
        ("вeлe", "веле"),
        ("ве\u00adле\u0301", "веле"),
        ("бóльше", "больше"),
        ("XX-öд", "xx-ӧд"),
        ("Wіndоws", "windows"),
    ],
)
def test_look_alikes_become_one_word(typed, meant):
    assert Normaliser().word(typed) == meant


@pytest.mark.parametrize(
    "word", ["hope", "Köln", "i", "café", "IBM-ын", "γ", "ѓубре", "مي\u200cروم"]
)
def test_a_word_in_one_script_keeps_its_letters(word):
    assert Normaliser(lowercase=False).word(word) == word


def test_a_language_can_read_a_look_alike_its_own_way():
    assert Normaliser().word("Hайн") == "найн"
    assert Normaliser(letters={"H": "Һ"}).word("Hайн") == "һайн"


@given(st.text("aöiHhwкӧеBВ-\u0301\u00adγ1", min_size=1, max_size=6))
def test_normalising_twice_changes_nothing(word):
    normalise = Normaliser().word
    assert normalise(normalise(word)) == normalise(word) != ""


def test_tokens():
    text = "«Кыдзи-кӧ», шуис ве\u00adле\u0301... don't 3,5 杭州 हिन्दी 👍🏽 a--b"
    assert word_tokenizer([text])[0] == [
        *["«", "Кыдзи-кӧ", "»", ",", "шуис", "ве\u00adле\u0301", "...", "don't", "3,5"],
        *["杭", "州", "हिन्दी", "👍🏽", "a", "--", "b"],
    ]
    assert word_tokenizer(["Ну, да."], punctuation=False) == [["Ну", "да"]]
    assert whitespace_tokenizer(["a @-@ b", ["c d"]]) == [["a", "@-@", "b"], ["c d"]]
    assert word_tokenizer([["New York", "."]]) == [["New York", "."]]


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_no_visible_character_is_lost(text):
    assert "".join("".join(word_tokenizer([text])[0]).split()) == "".join(text.split())
