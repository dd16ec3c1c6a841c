# The tagging table of Konovalov and Tumunbayarova (2018), with two baselines.
config: ../pos_lstm.yaml
set:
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
    Buryat: {data.train.corpus.source: "wikipedia:bxrwiki", data.train.treebank.source: "ud:Buryat-BDT"}
    Erzya: {data.train.corpus.source: "wikipedia:myvwiki", data.train.treebank.source: "ud:Erzya-JR"}
    Komi: {data.train.corpus.source: "wikipedia:kvwiki", data.train.treebank.source: "ud:Komi_Zyrian-Lattice"}
  chainer.vectors.window: [2, 5, 10]
folds: 10
keep: none
report:
  rows: [method, chainer.vectors.size]
  columns: [language, chainer.vectors.window]
  metrics: [weighted_f1, accuracy, macro_f1]
