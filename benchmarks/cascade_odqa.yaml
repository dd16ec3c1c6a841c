# odqa with the passages, the questions and the reader of cascade.yaml.
extends: ../configs/odqa.yaml
variables: {DATA: data, ENGLISH: english.json, READER: cascade_reader.yaml}
data:
  train:
    documents: {source: "{DATA}/sberquad/standin-dev.json.gz"}
    documents_uk: {class_name: document_reader, source: "{DATA}/ukrainian/dev-human-v2.0.json"}
    documents_en: {class_name: document_reader, source: "{ENGLISH}"}
  test:
    questions: null
    ru: {class_name: squad_reader, source: "{DATA}/sberquad/standin-dev.json.gz", language: ru, limit: 200}
    uk: {class_name: squad_reader, source: "{DATA}/ukrainian/dev-human-v2.0.json", language: uk}
    en: {class_name: squad_reader, source: "{ENGLISH}", language: en, limit: 200}
