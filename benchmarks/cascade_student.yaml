# ranker_student on three times the pairs of cascade_teacher. DATA is the data folder.
extends: ../configs/ranker_student.yaml
variables: {DATA: data, TEACHER: cascade_teacher.yaml}
chainer:
  pipe:
    - {id: classifier, max_length: 384}
data:
  train:
    en: {source: "{DATA}/squad/train-v1.1.subset.json.gz", limit: 4500}
    ru: {source: "{DATA}/sberquad/standin-train.json.gz", without: null, limit: 4500}
  holdout: 0
  test:
    en: {source: "{DATA}/squad/dev-v1.1.json.gz"}
    ru: {source: "{DATA}/sberquad/standin-dev.json.gz"}
    uk: {source: "{DATA}/ukrainian/dev-human-v2.0.json"}
train:
  epochs: 1
