"""The one tagger: any word featurizer under a head."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from components.encoders.multi_task import Labelled, SharedFeaturizer
from components.encoders.words import Sentence, WordFeaturizer
from components.tagging.heads import TagHead
from pipeline.contracts.neural import Head
from pipeline.errors import UserError


class Tagger(SharedFeaturizer):
    """Gives each word of a sentence a tag, or an arc. The labels are those of its training data.

    Args:
        featurizer: Gives a vector for each word: an `lstm`, a `transformer_words` or the like.
        head: A `tag_head`, a `crf_head`, or for parsing a `biaffine_head`.
    """

    def __init__(self, featurizer: WordFeaturizer, head: Head) -> None:
        super().__init__(featurizer, [head], [1.0])

    def instances(self, words: Sentence, tags: Sequence[Any], rng: Random) -> Iterator[Labelled]:
        """The sentence, if any of its words has a tag."""
        if len(words) != len(tags):
            raise UserError(f"{len(words)} words have {len(tags)} tags: '{' '.join(words)[:80]}'.")
        if any(tags):
            yield Labelled(words, [tags])

    def predict(self, words: list[list[str]]) -> list[list[Any]]:
        """The tags of each sentence."""
        return self.by_head(words)[0]

    def export(self, folder: Path) -> None:
        """For `AutoModelForTokenClassification`. A word's tag is that of its first subword."""
        # Imported here, since transformers takes seconds to load and most taggers do without it.
        from components.encoders.exporting import export_as
        from components.encoders.words.subwords import TransformerWords

        words, [head] = self.featurizer, self.heads
        if not (
            type(words) is TransformerWords and words.pooling == "first" and type(head) is TagHead
        ):
            raise UserError(
                "Hugging Face's taggers are a `tag_head` straight on `transformer_words`, with "
                "`pooling: first`. Use this one from its run folder."
            )
        self.eval()
        export_as(
            "AutoModelForTokenClassification",
            *(words.encoder, [head.projection], head.inventory),
            lambda vectors: head.projection(vectors.values),
            folder,
        )
        words.encoder.tokenizer.export(folder, add_prefix_space=True)
