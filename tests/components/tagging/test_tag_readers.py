from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.tagging.conllu_reader import ConlluReader
from components.tagging.iob_reader import IobReader
from components.tagging.sentences import BLANK_WORD
from pipeline import UserError
from tests.support.language import write

TREEBANK = """# newdoc
# sent_id = a
1-2\tdon't\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No
1\tdo\tdo\tAUX\tVB\tMood=Imp\t3\taux\t3:aux\t_
2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t_\t_
2.1\tever\t_\tADV\t_\t_\t_\t_\t3:advmod\t_
3\t10 000\t_\t_\t_\t_\t0\troot\t_\t_

1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_

"""
ENTITIES = "Anna\tB-PER\n#\tO\nNew\tB-LOC\nYork\tI-LOC\n\n1\tO\n"


def read(reader, content):
    return list(reader.read(write("data.txt", content)))


def column(records, name):
    return [record.values[name] for record in records]


@pytest.mark.parametrize(
    "content",
    [
        TREEBANK,
        "\ufeff" + TREEBANK.replace("\n", "\r\n").rstrip(),
        TREEBANK.replace("\n\n", "\n"),
        TREEBANK.replace("\n", "\n\t\t\n"),
        TREEBANK.replace("PART", "part"),
    ],
)
def test_only_the_words_are_read(content):
    records = read(ConlluReader(), content)
    assert column(records, "words") == [["do", "n't", "10 000"], ["#"]]
    assert column(records, "upos") == [["AUX", "PART", None], ["SYM"]]
    assert column(records, "feats")[0] == ["Mood=Imp", "_", "_"]
    assert column(records, "heads")[0] == [3, 3, 0]
    assert records[0].id == "a"


def test_writing_back_changes_only_the_tag_column():
    reader = ConlluReader()
    outputs = {"tokens": [[], []], "predicted_upos": [["AUX", "X", "NUM"], ["SYM"]]}
    written = reader.write_predictions(Path("out"), read(reader, TREEBANK), outputs).read_text()
    assert written == TREEBANK.replace("PART", "X").replace("10 000\t_\t_", "10 000\t_\tNUM")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("My treebank\n" + TREEBANK, "line 1: expected 10 columns"),
        (TREEBANK.replace("\n2\t", "\n4\t"), "line 5: expected word 2, got 4"),
        (TREEBANK.replace("\t0\troot", "\troot\t0"), "line 7: column 2 must hold the word"),
    ],
)
def test_a_broken_treebank_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        read(ConlluReader(), content)


def test_a_folder_is_pooled_and_repeated_sentences_are_one_group():
    write("ud/train.conllu", "1\tКöр\t_\tNOUN\t_\t_\t0\troot\t_\t_\n")
    write("ud/test.conllu", "1\tкӧр\t_\tNOUN\t_\t_\t0\troot\t_\t_\n")
    write("ud/not-to-release/draft.conllu", TREEBANK)
    write("ud/LICENSE.txt", "Not a treebank.")
    first, second = ConlluReader().read(Path("ud"))
    assert first.group == second.group
    assert first.id != second.id


@pytest.mark.parametrize(
    "content",
    [
        ENTITIES,
        "\ufeff" + ENTITIES.replace("\t", "  ").replace("\n", "\r\n"),
        "My corpus\nWord\tTag\n" + ENTITIES.replace("\n\n", "\n\t\n\n").replace("B-PER", "b-PER"),
        ENTITIES.replace("\n", "\t\n"),
        "word;tag\n" + ENTITIES.replace("\t", ";").replace("\n\n", "\n;\n"),
        "Sentence,Word,Tag\nSentence: 1,Anna,B-PER\n,#,O\n,New,B-LOC\n,York,I-LOC\nSentence: 2,1,O",
        "s1 1 Anna B-PER\ns1 2 # O\ns1 3 New B-LOC\ns1 4 York I-LOC\n\ns2 1 1 O\n",
        "Anna B-PER NN\n# O SYM\nNew B-LOC NN\nYork I-LOC NN\n\n# a comment\n1 O CD\n",
        "-DOCSTART- -X- -X- O\n\n" + ENTITIES.replace("\t", " NN I-NP "),
        "# text = Plan B\n1\tAnna\tB-PER\t-\n2\t#\tO\t-\n3\tNew\tB-LOC\t-\n4\tYork\tI-LOC\t-\n\n"
        "# newdoc\n\n# text = O\n1\t1\tO\t-\n",
    ],
)
def test_entity_files_in_their_usual_layouts(content):
    records = read(IobReader(), content)
    assert column(records, "words") == [["Anna", "#", "New", "York"], ["1"]]
    assert column(records, "ner") == [["B-PER", "O", "B-LOC", "I-LOC"], ["O"]]
    path = IobReader().write_predictions(Path("out"), records, {"predicted_ner": ["OOOO", "B"]})
    again = list(IobReader().read(path))
    assert column(again, "words") == column(records, "words")
    assert column(again, "ner") == [["O"] * 4, ["B"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ENTITIES.replace("New\tB-LOC", "New"), "line 3: expected a word in column 1"),
        (ENTITIES.replace("Anna\tB-PER", "Anna"), "line 1: expected a word in column 1"),
        (ENTITIES.replace("B-PER", "PER"), "line 1: expected a word in column 1"),
        ("Anna\tB-PER\tO\nran\tO\tO\n", "columns 2 and 3 all hold tags"),
        ("Anna\tB-PER\nran\t0\nfar\t0\noff\t0\n", "line 2: expected a word"),
        ("Anna\tran\nOslo\tgrew\n", "no column holds tags"),
    ],
)
def test_a_doubtful_entity_file_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        read(IobReader(), content)


@pytest.mark.parametrize(
    ("reader", "folder", "counts"),
    [
        (ConlluReader, "ud/UD_Buryat-BDT", (927, 10_185)),
        (ConlluReader, "ud/UD_Erzya-JR", (2138, 20_705)),
        (ConlluReader, "ud/UD_English-EWT", (4078, 50_241)),
        (IobReader, "ner/UNER_English-EWT", (4078, 50_246)),
        (IobReader, "ner/UNER_Russian-PUD", (1000, 19_355)),
    ],
)
def test_the_real_files_have_their_known_sizes(shared, reader, folder, counts):
    sentences = column(reader().read(shared / "data" / folder), "words")
    assert (len(sentences), sum(map(len, sentences))) == counts


def test_a_kind_of_entity_has_one_letter_case_in_a_file():
    [record] = IobReader().read(write("a.iob", "Anna b-per\nLee I-PER\nmet o\nIvan B-PER\n"))
    assert record.values["ner"] == ["B-PER", "I-PER", "O", "B-PER"]


WORDS, TAGS = [["Ada", "Lund", "rows"], ["Oslo"]], [["B-PER", "I-PER", "O"], ["B-LOC"]]


def laid_out(line, gap="\n"):
    return gap.join(
        "".join(
            line.format(word=word, tag=tag, sentence=sentence, place=place) + "\n"
            for place, (word, tag) in enumerate(zip(words, tags, strict=True), 1)
        )
        for sentence, (words, tags) in enumerate(zip(WORDS, TAGS, strict=True), 1)
    )


@pytest.mark.parametrize(
    "content",
    [
        laid_out('"{word}"\t"{tag}"'),
        laid_out("{tag}\t{word}"),
        laid_out("no:{word}\t{tag}"),
        laid_out("{word} -X- _ {tag}"),
        laid_out("{sentence}\t{word}\t{tag}", gap=""),
        laid_out("{place}\t{word}\t{tag}", gap=""),
    ],
    ids=["quoted", "tag first", "WikiANN", "Label Studio", "sentence numbers", "word numbers"],
)
def test_the_layouts_of_other_tools(content):
    records = read(IobReader(), content)
    assert (column(records, "words"), column(records, "ner")) == (WORDS, TAGS)


@pytest.mark.parametrize(
    ("line", "words", "tags"),
    [
        ("{} {}", ["王", "小", "明", "来"], ["B-NAME", "M-NAME", "E-NAME", "O"]),
        ("{}\t{}", ["Ada", "Lund", "in", "Oslo"], ["PER", "PER", "O", "LOC"]),
        ("{},{}", ["Ada", "Lund", "Oslo", "is"], ["PER", "PER", "LOC", "O"]),
        ("{}\t{}", ["in", "#NYC", "now"], ["O", "LOC", "O"]),
        ("{}\t{}", ["Ada", " ", "rows"], ["B-PER", "O", "O"]),
        ('"{}",{}', ["Ada", ",", "rows"], ["B-PER", "O", "O"]),
        ("{} -X- _ {}", ["Acme", "in", "Oslo"], ["B-Firm Name", "O", "B-Firm Address"]),
        ("{} -X- _ {}", ["A4", "12", "B52", "7", "of"], ["B-Part No", "O", "B-Part No", "O", "O"]),
    ],
    ids=[
        "BMES",
        "bare tags",
        "bare CSV",
        "a hashtag",
        "a blank word",
        "CSV",
        "spaces in tags",
        "words with digits",
    ],
)
def test_words_and_tags_are_kept_as_they_are(line, words, tags):
    [record] = read(IobReader(), "\n".join(map(line.format, words, tags)))
    assert (record.values["words"], record.values["ner"]) == (words, tags)


def test_sentence_numbers_may_restart_in_each_document():
    rows = (f"d{d}\t{s}\t{w}{d}{s}\tO\n" for d in (1, 2) for s in (1, 2) for w in "abc")
    assert len(read(IobReader(), "".join(rows))) == 4


def test_a_treebank_keeps_and_counts_a_blank_word():
    first, _ = read(ConlluReader(), TREEBANK.replace("\tn't\t", "\t \t"))
    assert (first.values["words"], first.notes) == (["do", " ", "10 000"], [BLANK_WORD])


def test_a_treebank_that_comes_without_its_text_is_refused():
    hidden = "".join(f"{n}\t_\t_\tNOUN\t_\t_\t{n - 1}\tdep\t_\t_\n" for n in range(1, 6))
    with pytest.raises(UserError, match="every word is `_`"):
        read(ConlluReader(), hidden)


ANY_WORD = st.sampled_from(["Ada", "#", "O", "B-", "7", '"', "_x", "a:b", "ёж", "=", "1-2", "I"])


@given(
    st.lists(st.lists(st.tuples(ANY_WORD, st.sampled_from(["O", "B-X", "I-X"])), min_size=1)),
    st.sampled_from(" \t"),
)
def test_an_entity_file_is_read_back_or_refused_but_never_misread(sentences, separator):
    sentences = [[("Oslo", "B-X"), ("grew", "O")], *sentences]
    content = "\n".join("".join(f"{w}{separator}{tag}\n" for w, tag in s) for s in sentences)
    try:
        records = read(IobReader(), content)
    except UserError as error:
        assert "tag_column" in str(error)
        records = read(IobReader(word_column=1, tag_column=2), content)
    pairs = map(zip, column(records, "words"), column(records, "ner"))
    assert list(map(list, pairs)) == sentences


@given(st.lists(st.lists(ANY_WORD | st.just("10 000"), min_size=1), min_size=1))
def test_a_treebank_is_read_and_written_back_as_it_was(sentences):
    content = "".join(
        "".join(f"{n}\t{word}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, word in enumerate(s, 1))
        + "\n"
        for s in sentences
    )
    records = read(ConlluReader(), content)
    assert column(records, "words") == sentences
    outputs = {"predicted_arcs": column(records, "arcs")}
    assert ConlluReader().write_predictions(Path("out"), records, outputs).read_text() == content
