# 500 Russian questions alone. DATA is the data folder that docs/development.md describes.
extends: ../configs/squad_mbert_en_ru.json
variables:
  DATA: data
  MAX_LENGTH: 384
data:
  train:
    en: {source: "{DATA}/squad/train-v1.1.subset.json.gz", fraction: 0}
    ru: {source: "{DATA}/sberquad/standin-train.json.gz", limit: 500, weight: 2}
  holdout: 0
  test:
    en: {source: "{DATA}/squad/dev-v1.1.json.gz", fraction: 0}
    ru: {source: "{DATA}/sberquad/standin-dev.json.gz"}
train:
  epochs: 1  # with `weight: 2`, each Russian question is seen twice
  learning_rate: 4e-5
