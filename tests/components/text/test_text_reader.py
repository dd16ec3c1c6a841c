import gzip
import lzma
from pathlib import Path

import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

from components.text.formats import files
from components.text.text_reader import TextReader
from pipeline import Record, UserError
from pipeline.data.overlap import ExampleIndex
from tests.support import language
from tests.support.language import write

ARTICLE = """{{Infobox|name=Байгал|depth={{num|1642}}}}
'''Байгал''' ({{lang-ru|Байкал}}) — [[Сибирь|Сибириин]] ехэ [[нуур]].<ref>Ном, 1999</ref>
[[Файл:Baikal.jpg|thumb|Зураг [[нуур]]]]
== Түүхэ ==
* Уһан&nbsp;сэбэр [https://example.org гэнэ].<!-- тэмдэг --> __NOTOC__
{| class="wikitable"
| нэгэн || хоёр
|}
[[Категори:Нуурнууд]]
[[ru:Байкал]]"""


def texts(path):
    return [record.values["text"] for record in TextReader().read(Path(path))]


def test_a_dump_gives_the_prose_of_its_articles():
    pages = [("Байгал", 0, ARTICLE), ("Байкал", 0, "#REDIRECT [[Байгал]]"), ("Яриа", 1, "Сайн")]
    pages.append(("Сэлэнгэ", 0, "Уһан сэбэр гэнэ."))  # as stubs repeat each other
    records = list(TextReader().read(write("bxrwiki.xml.bz2", language.dump(pages))))
    assert [r.values["text"] for r in records] == [
        "Байгал — Сибириин ехэ нуур.",
        "Уһан сэбэр гэнэ.",
    ]
    assert {record.group for record in records} == {"Байгал"}


@pytest.mark.parametrize(
    "name", ["bgwiki-latest-pages-articles-shortened.xml.bz2", "enwiki-table-markup.xml.bz2"]
)
def test_real_dumps_leave_next_to_no_markup(name):
    found = texts(datapath(name))
    marked = [text for text in found if any(s in text for s in ("[[", "{{", "<ref", "||", "'''"))]
    assert len(found) > 50
    assert len(marked) < len(found) / 100


def test_files_as_they_get_saved():
    write("all/a.txt", "\ufeffone\r\n\r\n two \r\n")
    write("all/b.txt.gz", gzip.compress("три\n".encode("utf-16")))
    write("all/c.xz", lzma.compress(b"four"))
    write("all/.hidden", "no")
    assert texts("all") == ["one", "two", "три", "four"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "кӧр".replace("ӧ", "о").encode("cp1251"), "not UTF-8"),
        ("a.xml.bz2", language.dump([("A", 0, "text")])[:-20], "not a whole bzip2 file"),
        ("a.xml", "<mediawiki><page>", "not whole XML"),
        ("a.xml", "<TEI/>", "no MediaWiki dump"),
        ("a.conllu", language.conllu(1), "not raw text"),
    ],
)
def test_what_is_refused(name, content, cause):
    with pytest.raises(UserError, match=cause):
        texts(write(name, content))


def test_a_treebanks_sentence_is_known_inside_a_paragraph():
    [line] = TextReader().read(write("a.txt", "Сон сась. Кöр мунö вöрö аски асывнас. Мон туинь."))
    sentence = Record("1", "a group", {}, text="Кӧр мунӧ вӧрӧ аски асывнас .")
    assert ExampleIndex.of([sentence]).has_example(line)
    assert ExampleIndex.of([line]).has_example(sentence)


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
def test_the_size_limit_counts_bytes(name, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    content = ("я" * 600).encode()
    with pytest.raises(UserError, match="is over"):
        texts(write(name, gzip.compress(content) if name.endswith(".gz") else content))


@given(st.lists(st.text("ab ё.#\t", min_size=1).map(str.strip).filter(bool), unique=True))
def test_lines_are_read_back(lines):
    assert texts(write("a.txt", "\r\n".join(lines).encode("utf-8-sig"))) == lines
