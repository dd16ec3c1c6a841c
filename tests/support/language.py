"""A made-up language, in which a word's ending tells its tag and its company tells its topic."""

import bz2
import json
import random
from pathlib import Path
from xml.sax.saxutils import escape

TOPICS = {
    "animals": ["кошк", "собак", "лошадк", "коров", "лисиц"],
    "tools": ["пил", "лопат", "отвертк", "кувалд", "стамеск"],
    "rivers": ["волг", "печор", "вычегд", "сур", "селенг"],
}
VERBS = {"animals": ["бега", "игра"], "tools": ["лома", "копа"], "rivers": ["замерза", "вытека"]}
NAMES = ["Иван Петров", "Анна", "Баир Доржиев"]


def sentences(count, seed=0):
    """Lists of (word, part of speech, entity tag)."""
    rng = random.Random(seed)
    for _ in range(count):
        topic, name = rng.choice(list(TOPICS)), rng.choice(NAMES).split()
        nouns = [
            (stem + "а", "NOUN", "O") for stem in rng.choices(TOPICS[topic], k=rng.randint(2, 5))
        ]
        person = [(word, "PROPN", "I-PER" if at else "B-PER") for at, word in enumerate(name)]
        nouns.insert(rng.randrange(len(nouns)), (rng.choice(VERBS[topic]) + "ет", "VERB", "O"))
        yield [*person[: rng.choice([0, 2])], *nouns, (".", "PUNCT", "O")]


def text(count, seed=0):
    return "".join(
        " ".join(word for word, *_ in sentence) + "\n" for sentence in sentences(count, seed)
    )


def conllu(count, seed=0):
    return _as_conllu(sentences(count, seed), seed)


def with_a_homograph(count, seed=0):
    """`пила` is a verb after a pronoun, and a noun after an adjective."""
    rng, tagged = random.Random(seed), []
    for _ in range(count):
        opening = rng.choice(
            [[("она", "PRON"), ("пила", "VERB")], [("та", "ADJ"), ("пила", "NOUN")]]
        )
        words = [*opening, (rng.choice(TOPICS["rivers"]) + "а", "NOUN")]
        tagged.append([(word, tag, "O") for word, tag in words])
    return _as_conllu(tagged, seed)


def _as_conllu(tagged, seed):
    return "".join(
        f"# sent_id = {seed}-{number}\n"
        + "".join(
            f"{at}\t{word}\t_\t{tag}\t_\t_\t{at - 1}\tdep\t_\t_\n"
            for at, (word, tag, _) in enumerate(sentence, 1)
        )
        + "\n"
        for number, sentence in enumerate(tagged)
    )


def iob(count, seed=0):
    return "\n".join("".join(f"{w}\t{tag}\n" for w, _, tag in s) for s in sentences(count, seed))


def relations(count, seed=0):
    """Model-written: the verb tells the relation, and which way it runs."""
    rng, lines = random.Random(seed), []
    for _ in range(count):
        person, firm = (
            rng.choice(["Anna", "Ivan Petrov", "Bair"]).split(),
            rng.choice(["Fuglen", "Acme"]),
        )
        verb = rng.choice(["joined", "founded", "saw"])
        lead = ["Then"] * rng.randrange(2)
        start, end = len(lead), len(lead) + len(person)
        entities = [
            {"type": "PER", "start": start, "end": end},
            {"type": "ORG", "start": end + 1, "end": end + 2},
        ]
        by_verb = {
            "joined": [{"type": "works_for", "head": 0, "tail": 1}],
            "founded": [{"type": "founded_by", "head": 1, "tail": 0}],
        }
        tokens = [*lead, *person, verb, firm, "."]
        row = {"tokens": tokens, "entities": entities, "relations": by_verb.get(verb, [])}
        lines.append(json.dumps(row))
    return "\n".join(lines)


def topic(line):
    return next(name for name, stems in TOPICS.items() if any(stem in line for stem in stems))


def table(count, seed=0):
    return "text,label\n" + "".join(f"{s},{topic(s)}\n" for s in text(count, seed).splitlines())


def ratings(count, seed=0):
    """Each topic has its number."""
    numbers = dict(zip(TOPICS, (100.5, 250.0, 420.25), strict=True))
    lines = text(count, seed).splitlines()
    return "text,label\n" + "".join(f"{line},{numbers[topic(line)]}\n" for line in lines)


def several_topics(count, seed=0):
    """Rows of a text, which joins two sentences, and of their topics."""
    lines = text(2 * count, seed).splitlines()
    pairs = zip(lines[::2], lines[1::2], strict=True)
    return [{"text": " ".join(pair), "label": sorted(set(map(topic, pair)))} for pair in pairs]


def categories():
    return "".join(f"{topic}\t{stem}а\n" for topic, stems in TOPICS.items() for stem in stems)


def dump(pages):
    """A MediaWiki dump of (title, namespace, wikitext)."""
    body = "".join(
        f"<page><title>{title}</title><ns>{namespace}</ns>"
        + ('<redirect title="x"/>' if wikitext.startswith("#REDIRECT") else "")
        + f"<revision><text>{escape(wikitext)}</text></revision></page>"
        for title, namespace, wikitext in pages
    )
    return bz2.compress(
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo><namespaces>'
        '<namespace key="0"/><namespace key="14">Категори</namespace></namespaces></siteinfo>'
        f"{body}</mediawiki>".encode()
    )


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)
