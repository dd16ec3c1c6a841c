# An n-gram and an LSTM on one vocabulary, in three folds of the Erzya text. DATA is the data folder.
config: ../configs/lm_ngram.yaml
set:
  variables: {DATA: data}
  data.train.corpus.source: "{DATA}/corpora/myv"
  data.holdout: 0
variants:
  2-gram: {chainer.model.order: 2}
  4-gram: {}
  LSTM: {config: ../configs/lm_lstm.yaml}
folds: 3
keep: none
report:
  metrics: [perplexity, perplexity_vocabulary, perplexity_unknown_rate]
