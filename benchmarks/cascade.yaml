# odqa_cascade on the small student and reader. DATA is the data folder, and ENGLISH the
# articles of SQuAD dev that the reader did not train on.
extends: ../configs/odqa_cascade.yaml
variables: {DATA: data, ENGLISH: english.json, STUDENT: cascade_student.yaml, READER: cascade_reader.yaml}
chainer:
  pipe:
    - {id: vectors, encoder: {max_length: 256}}
data:
  train:
    documents: {source: "{DATA}/sberquad/standin-dev.json.gz"}
    documents_uk: {source: "{DATA}/ukrainian/dev-human-v2.0.json"}
    documents_en: {source: "{ENGLISH}"}
    pairs_en: {source: "{DATA}/squad/train-v1.1.subset.json.gz", limit: 9000}
    pairs_ru: {source: "{DATA}/sberquad/standin-train.json.gz", without: null, limit: 9000}
  test:
    ru: {source: "{DATA}/sberquad/standin-dev.json.gz", limit: 200}
    uk: {source: "{DATA}/ukrainian/dev-human-v2.0.json"}
    en: {source: "{ENGLISH}", limit: 200}
    pairs_ru: {source: "{DATA}/sberquad/standin-dev.json.gz"}
    pairs_uk: {source: "{DATA}/ukrainian/dev-human-v2.0.json"}
    pairs_en: {source: "{ENGLISH}"}
