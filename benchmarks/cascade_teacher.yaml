# ranker_mbert at a size for a CPU. DATA is the data folder.
extends: ../configs/ranker_mbert.yaml
variables: {DATA: data}
chainer:
  pipe:
    - {id: classifier, max_length: 384}
data:
  train:
    en: {source: "{DATA}/squad/train-v1.1.subset.json.gz", limit: 1500}
    ru: {source: "{DATA}/sberquad/standin-train.json.gz", without: null, limit: 1500}
  holdout: 0
  test:
    en: {source: "{DATA}/squad/dev-v1.1.json.gz"}
    ru: {source: "{DATA}/sberquad/standin-dev.json.gz"}
    uk: {source: "{DATA}/ukrainian/dev-human-v2.0.json"}
