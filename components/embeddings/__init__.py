"""Word vectors: making them from raw text, and judging them by word lists."""

COMPONENTS = {
    "ppmi": "counting:Ppmi",
    "svd": "counting:Svd",
    "cbow": "predicting:Cbow",
    "sgns": "predicting:Sgns",
    "fasttext": "predicting:FastText",
    "glove": "glove:Glove",
    "random_vectors": "embedder:RandomVectors",
    "vector_file": "vector_file:VectorFile",
    "nearest_words": "comparing:NearestWords",
    "word_similarity": "comparing:WordSimilarity",
    "word_pairs_reader": "word_pairs:WordPairsReader",
    "hyponym_loss": "metrics:HyponymLoss",
    "hyponym_auc": "metrics:HyponymAuc",
    "spearman": "metrics:Spearman",
    "pair_coverage": "metrics:PairCoverage",
}
