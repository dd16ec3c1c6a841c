# reader_squad2_sberquad at a size for a CPU. DATA is the data folder.
extends: ../configs/reader_squad2_sberquad.yaml
variables: {DATA: data, MAX_LENGTH: 384}
chainer:
  pipe:
    - {id: windows, max_question_length: 64}
data:
  train:
    en: {source: "{DATA}/squad2/standin-train.json.gz", limit: 2500}
    ru: {source: "{DATA}/sberquad/standin-train.json.gz", without: null, limit: 2500}
  holdout: 0.06
  test: null
train:
  epochs: 1
  learning_rate: 4e-5
