"""Word vectors: making them from raw text, and judging them by word lists."""

COMPONENTS = {
    "ppmi": "counting:Ppmi",
    "svd": "counting:Svd",
    "cbow": "word2vec:Cbow",
    "sgns": "word2vec:Sgns",
    "fasttext": "word2vec:FastText",
    "glove": "glove:Glove",
    "random_vectors": "embedder:RandomVectors",
    "vector_file": "vector_file:VectorFile",
    "nearest_words": "similarity:NearestWords",
    "word_similarity": "similarity:WordSimilarity",
    "word_pairs_reader": "word_pairs:WordPairsReader",
    "hyponym_loss": "metrics:HyponymLoss",
    "hyponym_auc": "metrics:HyponymAuc",
    "pair_coverage": "metrics:PairCoverage",
}
