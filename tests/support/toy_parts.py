"""A whole task in one file, as a user would write it: the engine's tests run on this."""

import json
from pathlib import Path

import numpy as np
from torch import nn

from pipeline import (
    Estimator,
    Featurizer,
    Head,
    Loss,
    Metric,
    Model,
    Packing,
    Reader,
    Record,
    Score,
    Vectors,
    register,
)


@register("toy_reader")
class ToyReader(Reader):
    """Lines of `group<TAB>text<TAB>label`."""

    columns = ("text", "label")

    def read(self, path):
        for number, line in enumerate(path.read_text().splitlines()):
            group, text, label = line.split("\t")
            yield Record(str(number), group, {"text": text, "label": int(label)})


@register("toy_corpus")
class ToyCorpus(Reader):
    columns = ("text",)

    def read(self, path):
        return [Record(line, line, {"text": line}) for line in path.read_text().splitlines()]


@register("toy_split")
def split(text: list[str], *, lower: bool = True, log: Path | None = None) -> list[list[str]]:
    print("a component's own chatter")
    if log:
        with log.open("a") as file:
            print(len(text), file=file)
    return [(line.lower() if lower else line).split() for line in text]


@register("toy_vocabulary")
class Vocabulary(Estimator):
    def fit(self, words):
        self.words = sorted({word for row in words for word in row})

    def __call__(self, words) -> list[list[int]]:
        ids = {word: index for index, word in enumerate(self.words, 1)}
        return [[ids.get(word, 0) for word in row] for row in words]

    def save(self, folder):
        (folder / "words.json").write_text(json.dumps(self.words))

    def load(self, folder):
        self.words = json.loads((folder / "words.json").read_text())


@register("toy_embedding")
class Embedding(Featurizer):
    def __init__(self, vocabulary: Vocabulary, size: int = 8, dropout: float = 0.0):
        super().__init__()
        self.size = size
        self.table = nn.Embedding(len(vocabulary.words) + 1, size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, batch):
        packing = Packing([len(ids) for ids in batch], self.table.weight.device)
        ids = packing.tensor([index for row in batch for index in row])
        return Vectors(self.dropout(self.table(ids)), packing)


@register("toy_head")
class VoteHead(Head):
    """Every token is asked for the label, so a loss's count is not the number of instances."""

    def build(self, size):
        self.linear = nn.Linear(size, 2)

    def loss(self, vectors, targets):
        gold = vectors.packing.tensor(np.repeat(targets, vectors.packing.lengths))
        total = nn.functional.cross_entropy(self.linear(vectors.values), gold, reduction="sum")
        return Loss(total, len(gold))

    def predict(self, vectors):
        return vectors.packing.pad(self.linear(vectors.values)).sum(1).argmax(1).tolist()


@register("toy_model")
class Classifier(Model):
    def __init__(self, featurizer: Featurizer, head: Head, word_dropout: float = 0.0):
        super().__init__()
        self.featurizer, self.head, self.word_dropout = featurizer, head, word_dropout
        head.build(featurizer.size)

    def instances(self, ids, label, rng):
        yield [0 if rng.random() < self.word_dropout else index for index in ids], label

    def size(self, instance):
        return len(instance[0])

    def forward(self, batch):
        ids, labels = zip(*batch, strict=True)
        return self.head.loss(self.featurizer(ids), labels)

    def predict(self, ids) -> list[int]:
        batches = self.batches(ids, len)
        return [label for batch in batches for label in self.head.predict(self.featurizer(batch))]


@register("toy_accuracy")
class Accuracy(Metric):
    value_range = (0, 100)

    def __call__(self, gold, predicted):
        items = [100 * (a == b) for a, b in zip(gold, predicted, strict=True)]
        return Score(sum(items) / len(items), items=items)


@register("toy_errors")
class Errors(Metric):
    higher_is_better = False

    def __call__(self, gold, predicted):
        return sum(a != b for a, b in zip(gold, predicted, strict=True))
