"""The methods that predict contexts, by gensim: CBOW, skip-gram and fastText."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import gensim.models
import numpy as np
import torch
from gensim.models.fasttext import ft_hash_bytes
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from components.embeddings.corpus import Corpus
from components.embeddings.embedder import Embedder, Size, Window
from components.encoders.word_vectors import VectorTable, character_ngrams
from components.text.normaliser import Normaliser

ONE_THREAD_UP_TO = 1_000_000
_LONGEST_SENTENCE = 10_000  # gensim silently drops the words after these


_TOKENS_TO_READ, _FEWEST_EPOCHS, _MOST_EPOCHS = 25_000_000, 5, 50


def default_epochs(tokens: int) -> int:
    """gensim's five passes suit a large corpus. A small one is far from learned after them."""
    return min(max(round(_TOKENS_TO_READ / tokens), _FEWEST_EPOCHS), _MOST_EPOCHS)


class _Word2Vec(Embedder):
    """The defaults are gensim's, but for the epochs.

    Args:
        epochs: Passes over the corpus. By default as many as read 25 million tokens, from 5 to 50.
        negatives: Random contexts for each real one.
        subsample: Words with a higher share of the corpus than this are thinned out. 0 for none.
        learning_rate: At the start. It falls linearly.
        threads: Only with one does a seed give the same vectors again. By default one up to a
            million tokens, and beyond that as many as torch uses.
    """

    is_skip_gram: ClassVar[bool] = True
    format_1_defaults: ClassVar = {"epochs": 5}

    def __init__(
        self,
        size: Size = 100,
        window: Window = 5,
        min_count: PositiveInt = 10,
        epochs: PositiveInt | None = None,
        negatives: PositiveInt = 5,
        subsample: NonNegativeFloat = 1e-3,
        learning_rate: PositiveFloat = 0.025,
        threads: PositiveInt | None = None,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(size, min_count, normaliser)
        self._threads, self._epochs = threads, epochs
        self._options = {"vector_size": size, "window": window}
        self._options |= {"negative": negatives, "sg": int(self.is_skip_gram)}
        self._rates = {"sample": subsample, "alpha": learning_rate}

    def learn(self, corpus: Corpus) -> VectorTable:
        vectors = self._trained(gensim.models.Word2Vec, corpus)
        return VectorTable(corpus.words, vectors[corpus.words])

    def _trained(self, kind: Any, corpus: Corpus, **options: int) -> Any:
        is_small = corpus.frequencies.total() <= ONE_THREAD_UP_TO
        threads = self._threads or (1 if is_small else torch.get_num_threads())
        epochs = self._epochs or default_epochs(corpus.frequencies.total())
        options |= {"min_count": 1, "epochs": epochs, "seed": np.random.randint(2**31)}
        model = kind(workers=threads, **self._options, **self._rates, **options)
        model.build_vocab_from_freq({word: corpus.frequencies[word] for word in corpus.words})
        sentences = list(corpus.sentences(_LONGEST_SENTENCE))
        model.train(sentences, total_words=len(corpus.ids), epochs=model.epochs)
        return model.wv


class Cbow(_Word2Vec):
    """word2vec's continuous bag of words: the mean of the context predicts the word."""

    is_skip_gram = False


class Sgns(_Word2Vec):
    """word2vec's skip-gram with negative sampling: a word predicts each word of its context."""


class FastText(_Word2Vec):
    """Skip-gram over a word and its character n-grams, so that an unknown word gets a vector too.

    Args:
        shortest: The shortest n-gram, with the marks for a word's ends.
        longest: The longest.
    """

    def __init__(
        self,
        size: Size = 100,
        window: Window = 5,
        min_count: PositiveInt = 10,
        epochs: PositiveInt | None = None,
        negatives: PositiveInt = 5,
        subsample: NonNegativeFloat = 1e-3,
        learning_rate: PositiveFloat = 0.025,
        threads: PositiveInt | None = None,
        shortest: PositiveInt = 3,
        longest: PositiveInt = 6,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__(
            *(size, window, min_count, epochs, negatives, subsample, learning_rate, threads),
            normaliser,
        )
        self._shortest, self._longest = shortest, longest

    @staticmethod
    def conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
        if settings["shortest"] > settings["longest"]:
            yield "`shortest` is above `longest`. Lower it."

    def learn(self, corpus: Corpus) -> VectorTable:
        """Train, and keep only the n-grams that were trained: the other buckets hold noise."""
        lengths = range(self._shortest, self._longest + 1)
        ngrams = sorted(
            {ngram for word in corpus.words for ngram in character_ngrams(word, lengths)}
        )
        buckets = min(2_000_000, 1000 + 8 * len(ngrams))
        vectors = self._trained(
            gensim.models.FastText,
            corpus,
            min_n=self._shortest,
            max_n=self._longest,
            bucket=buckets,
        )
        rows = [ft_hash_bytes(ngram.encode()) % buckets for ngram in ngrams]
        matrix = np.concatenate([vectors[corpus.words], vectors.vectors_ngrams[rows]])
        return VectorTable(corpus.words, matrix, ngrams)
