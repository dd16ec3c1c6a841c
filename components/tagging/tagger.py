"""The one tagger: any word featurizer under a head."""

from collections.abc import Iterator, Sequence
from random import Random

from components.encoders.words import Sentence, WordFeaturizer
from components.tagging.heads import TagHead, Tags
from pipeline.contracts.neural import Loss, Model
from pipeline.errors import UserError

Tagged = tuple[Sentence, Tags]


class Tagger(Model):
    """Gives each word of a sentence a tag. The tags are those of its training data.

    Args:
        featurizer: Gives a vector for each word: an `lstm`, a `transformer_words` or the like.
        head: A `tag_head` or a `crf_head`.
    """

    def __init__(self, featurizer: WordFeaturizer, head: TagHead) -> None:
        super().__init__()
        self.featurizer, self.head = featurizer, head
        head.build(featurizer.size)

    def survey(self, words: list[Sentence], tags: list[Tags]) -> None:
        """Collect the letters and the tags."""
        if not any(map(any, tags)):
            raise UserError("no word of the training data has a tag. Check the column in `in_y`.")
        self.featurizer.survey(words)
        self.head.survey(tags)

    def instances(self, words: Sentence, tags: Tags, rng: Random) -> Iterator[Tagged]:
        """The sentence, if any of its words has a tag."""
        if len(words) != len(tags):
            raise UserError(f"{len(words)} words have {len(tags)} tags: '{' '.join(words)[:80]}'.")
        if any(tags):
            yield words, tags

    def size(self, instance: Tagged) -> int:
        """Its tokens."""
        return self.featurizer.cost(instance[0])

    def forward(self, batch: Sequence[Tagged]) -> Loss:
        """The loss, over the words."""
        sentences, tags = zip(*batch, strict=True)
        return self.head.loss(self.featurizer(sentences), tags)

    def predict(self, words: list[list[str]]) -> list[list[str]]:
        """The tags of each sentence. Those of like length go together, for little padding."""
        rows = sorted((row for row, own in enumerate(words) if own), key=lambda r: len(words[r]))
        found: dict[int, list[str]] = {}
        for batch in self.batches(rows, lambda row: self.featurizer.cost(words[row])):
            tags = self.head.predict(self.featurizer([words[row] for row in batch]))
            found.update(zip(batch, tags, strict=True))
        return [found.get(row, []) for row in range(len(words))]
