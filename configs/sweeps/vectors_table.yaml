# The intrinsic table of Konovalov and Tumunbayarova (2018), with random vectors as a last row.
# Pass --set LISTS=FOLDER, a folder with your category lists bxr.tsv, myv.tsv and kpv.tsv.
config: ../vectors.yaml
set:
  variables: {LISTS: your-lists}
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
    Buryat: {data.train.corpus.source: "wikipedia:bxrwiki", data.test.words.source: "{LISTS}/bxr.tsv"}
    Erzya: {data.train.corpus.source: "wikipedia:myvwiki", data.test.words.source: "{LISTS}/myv.tsv"}
    Komi: {data.train.corpus.source: "wikipedia:kvwiki", data.test.words.source: "{LISTS}/kpv.tsv"}
  chainer.vectors.window: [2, 5, 10]
report:
  rows: [method, chainer.vectors.size]
  columns: [language, chainer.vectors.window]
  metrics: [hyponym_loss, hyponym_auc, pair_coverage]
