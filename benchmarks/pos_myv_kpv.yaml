# pos_table at window 5, for the two languages that have text in the data folder, DATA.
config: ../configs/pos_lstm.yaml
set:
  variables: {DATA: data}
  data.test: null
grid:
  method:
    PPMI: {METHOD: ppmi, chainer.vectors.size: null}
    SVD: {METHOD: svd}
    CBOW: {METHOD: cbow, chainer.vectors.epochs: 5}     # as published
    SGNS: {METHOD: sgns, chainer.vectors.epochs: 5}
    GloVe: {METHOD: glove}
    random: {METHOD: random_vectors}
    majority:
      data.train.corpus.fraction: 0
      chainer.vectors: null
      chainer.tagger: {id: tagger, class_name: majority_tagger, fit_on: [tokens, upos],
                       in: [tokens], out: [predicted_upos]}
  chainer.vectors.size: [50, 100, 500]
  language:
    Erzya:
      data.train.corpus.source: "{DATA}/corpora/myv"
      data.train.treebank.source: "{DATA}/ud/UD_Erzya-JR"
    Komi:
      data.train.corpus.source: "{DATA}/corpora/kpv"
      data.train.treebank.source: "{DATA}/ud/UD_Komi_Zyrian-Lattice"
folds: 10
keep: none
report:
  rows: [method, chainer.vectors.size]
  columns: [language]
  metrics: [accuracy, weighted_f1, macro_f1]
