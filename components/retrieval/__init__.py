"""Finding the passages that answer a question, among a user's documents."""

COMPONENTS = {
    "document_reader": "document_reader:DocumentReader",
    "qa_pairs_reader": "pairs_reader:QaPairsReader",
    "passage_splitter": "passages:passage_splitter",
    "passage_store": "store:PassageStore",
    "bm25": "bm25:Bm25",
    "vector_index": "vector_index:VectorIndex",
    "fusion": "ranking:Fusion",
    "xgboost_ranker": "boosting:XgboostRanker",
    "xgboost_pairs": "boosting:XgboostPairs",
    "top_hits": "ranking:top_hits",
    "rerank": "ranking:rerank",
    "best_answer": "answering:best_answer",
    "recall_at_k": "metrics:RecallAtK",
    "mrr": "metrics:MeanReciprocalRank",
    "ranking_f1": "metrics:RankingF1",
}
