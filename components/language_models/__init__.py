"""Learning from raw text: language models, and pretraining for other tasks."""

COMPONENTS = {
    "text_vocabulary": "vocabulary:TextVocabulary",
    "ngram_lm": "ngram:NgramLm",
    "lstm_lm": "lstm:LstmLm",
    "causal_lm": "causal:CausalLm",
    "masked_lm": "masked:MaskedLm",
    "skip_gram": "skip_gram:SkipGram",
    "next_words": "completion:NextWords",
    "log_probability": "scores:log_probability",
    "perplexity": "scores:Perplexity",
}
