"""The one tagger: any word featurizer under a head."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any, cast

import torch
from pydantic import Field
from torch import nn
from torch.nn.functional import normalize

from components.encoders.featurizer_with_heads import FeaturizerWithHeads, Instance
from components.encoders.input_adapters import InputAdapter
from components.encoders.words import Sentence, WordFeaturizer
from components.encoders.words.combining import Lstm
from components.tagging.entities import Tagged
from components.tagging.heads import TagHead
from pipeline.contracts.neural import Head, Loss, require_finite
from pipeline.contracts.packing import Vectors
from pipeline.errors import UserError


class Tagger(FeaturizerWithHeads):
    """Gives each word of a sentence a tag, or an arc. The labels are those of its training data.

    Args:
        featurizer: Gives a vector for each word: an `lstm`, a `transformer_words` or the like.
        head: A `tag_head`, a `crf_head`, for parsing a `biaffine_head`, or a Head of your own.
        adversarial: Also train on each sentence with the `lstm`'s inputs pushed the way that most
            raises the loss, by this share of their length (Yasunaga et al., 2018).
        second_opinion: Another `tagger`, whose scores are added to these. It learns on its own; or
            as `{ref: STEP}` of a trained child with the same tags, it stays as it is.
    """

    def __init__(
        self,
        featurizer: WordFeaturizer,
        head: Head,
        adversarial: Annotated[float, Field(ge=0, le=1)] = 0.0,
        second_opinion: "Tagger | None" = None,
    ) -> None:
        super().__init__(InputAdapter(featurizer), [head], [1.0])
        self.heads = nn.ModuleList([head])
        self._adversarial, self.second_opinion = adversarial, second_opinion
        if adversarial and not isinstance(featurizer, Lstm):
            raise UserError("`adversarial` works on the inputs of an `lstm`. Set it to 0.")
        if second_opinion and not (
            isinstance(head, TagHead) and type(second_opinion.heads[0]) is TagHead
        ):
            raise UserError(
                "a `second_opinion` is on tags, by a `tag_head`. Mend it, or set it to null."
            )

    def survey(self, *columns: list[Any]) -> None:
        """Also keep a checkpoint's head, and make sure that a second opinion has the same tags."""
        super().survey(*columns)
        if isinstance(head := self.heads[0], TagHead):
            cast(WordFeaturizer, self.featurizer).start_tag_layer(head.projection, head.inventory)
        if self.second_opinion:
            ours, theirs = (
                cast(TagHead, t.heads[0]).inventory for t in (self, self.second_opinion)
            )
            if odd := sorted(set(ours) ^ set(theirs)):
                raise UserError(
                    f"only one of the training data and the second opinion has the tag '{odd[0]}'. "
                    "Train both on the same tags."
                )

    def forward(self, batch: Sequence[Instance]) -> Loss:
        """Its loss, and that of the second opinion."""
        total, items = self._pushed(batch) if self._adversarial else super().forward(batch)
        if self.second_opinion and not self.second_opinion.is_frozen:
            total = total + self.second_opinion(batch).total
        return Loss(total, items)

    def instances(self, words: Sentence, tags: Sequence[Any], rng: Random) -> Iterator[Instance]:
        """The sentence, if any of its words has a tag."""
        if len(words) != len(tags):
            raise UserError(f"{len(words)} words have {len(tags)} tags: '{' '.join(words)[:80]}'.")
        if any(tags):
            yield Instance(words, [tags])

    def predict(self, words: list[list[str]]) -> list[list[Any]]:
        return self.predict_by_head(words)[0]

    def predict_batch(self, batch: Sequence[Sentence]) -> list[Sequence[Any]]:
        """By the scores of all opinions."""
        if not self.second_opinion:
            return super().predict_batch(batch)
        scores = self._scores(batch)
        require_finite(scores.values)
        return [[tags] for tags in cast(TagHead, self.heads[0]).decode(scores)]

    def export(self, folder: Path) -> None:
        """For `AutoModelForTokenClassification`. A word's tag is that of its first subword."""
        # Imported here, since transformers takes seconds to load and most taggers do without it.
        from components.encoders.transformer.exporting import ExportedHead
        from components.encoders.words.subwords import TransformerWords

        words, [head] = self.featurizer, self.heads
        if self.second_opinion or not (
            type(words) is TransformerWords and words.pooling == "first" and type(head) is TagHead
        ):
            raise UserError(
                "Hugging Face's taggers are a `tag_head` straight on `transformer_words`, with "
                "`pooling: first` and no second opinion. Use this one from its run folder."
            )
        self.eval()
        exported = ExportedHead(
            "AutoModelForTokenClassification",
            [head.projection],
            head.inventory,
            lambda vectors: head.projection(vectors.values),
        )
        words.encoder.export_with_head(exported, folder)
        words.encoder.tokenizer.export(folder, add_prefix_space=True)

    def _scores(self, batch: Sequence[Sentence]) -> Vectors:
        values, packing = cast(TagHead, self.heads[0]).scores(self.featurizer(batch))
        if self.second_opinion:
            values = values + self.second_opinion._scores(batch).values
        return Vectors(values, packing)

    def _pushed(self, batch: Sequence[Instance]) -> Loss:
        """The mean of the losses on the inputs as they are, and as they are pushed."""
        lstm, [head] = cast(Lstm, self.featurizer), self._heads
        values, packing = lstm.over([instance.inputs for instance in batch])
        targets = [instance.targets[0] for instance in batch]
        push = torch.zeros_like(values, requires_grad=True)
        plain = head.loss(lstm.read(Vectors(values + push, packing)), targets)
        [slope] = torch.autograd.grad(plain.total, push, retain_graph=True)
        push = (
            self._adversarial * values.detach().norm(dim=1, keepdim=True) * normalize(slope.float())
        )
        pushed = head.loss(lstm.read(Vectors(values + push, packing)), targets)
        return Loss((plain.total + pushed.total) / 2, plain.items)


class ScoringTagger(Tagger):
    """A `tagger` that also gives each tag's probability, by a `tag_head` or a `crf_head`."""

    def survey(self, *columns: list[Any]) -> None:
        if not isinstance(self.heads[0], TagHead):
            raise UserError("only a `tag_head` or a `crf_head` has probabilities. Use a `tagger`.")
        super().survey(*columns)

    def predict(self, words: list[list[str]]) -> Tagged:  # type: ignore[override]
        rows: list[Any] = [row or ([], []) for row in self.predict_by_head(words)[0]]
        return Tagged([tags for tags, _ in rows], [scores for _, scores in rows])

    def predict_batch(self, batch: Sequence[Sentence]) -> list[Sequence[Any]]:
        """For each sentence, its tags and their probabilities."""
        scores = self._scores(batch)
        require_finite(scores.values)
        return [[row] for row in cast(TagHead, self.heads[0]).decode_with_probabilities(scores)]
