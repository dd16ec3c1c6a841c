# vectors_table for the two languages that have text in the data folder, DATA.
config: ../configs/vectors.yaml
set:
  variables: {DATA: data}
  data.test.words.fraction: 1
grid:
  method:
    PPMI: {METHOD: ppmi, chainer.vectors.size: null}
    SVD: {METHOD: svd}
    CBOW: {METHOD: cbow, chainer.vectors.epochs: 5}     # as published
    SGNS: {METHOD: sgns, chainer.vectors.epochs: 5}
    GloVe: {METHOD: glove}
    random: {METHOD: random_vectors}
  chainer.vectors.size: [50, 100, 500]
  language:
    Erzya:
      data.train.corpus.source: "{DATA}/corpora/myv"
      data.test.words.source: "{DATA}/corpora/categories/myv.tsv"
    Komi:
      data.train.corpus.source: "{DATA}/corpora/kpv"
      data.test.words.source: "{DATA}/corpora/categories/kpv.tsv"
  chainer.vectors.window: [2, 5, 10]
report:
  rows: [method, chainer.vectors.size]
  columns: [language, chainer.vectors.window]
  metrics: [hyponym_loss, hyponym_auc, pair_coverage]
