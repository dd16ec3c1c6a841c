# What the two small learning curves share. DATA is the data folder that docs/development.md describes.
extends: ../configs/squad_mbert_en.json
variables:
  DATA: data
  ENCODER: distilbert/distilbert-base-multilingual-cased
data:
  train:
    en: {source: "{DATA}/squad/train-v1.1.subset.json.gz", limit: 1600}
  holdout: 0
  test: {en: null, ru: null}
train:
  epochs: 1
  batch_size: 4
  learning_rate: 6e-5
  metrics:
    - {name: answer_f1, inputs: [answers, answer]}
    - {name: answer_em, inputs: [answers, answer]}
