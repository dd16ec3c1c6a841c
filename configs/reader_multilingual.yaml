# A trained reader for about a hundred languages, several times slower than reader_en.
extends: reader_en.yaml
variables:
  ENCODER: deepset/xlm-roberta-base-squad2
