# The main chain on a small sample, to see everything work within minutes.
# The sample is model-written and model-labelled fiction: its scores say nothing about real data.
extends: squad_mbert_en_ru.json
variables:
  ENCODER: distilbert/distilbert-base-multilingual-cased
  MAX_LENGTH: 384
data:
  train:
    en: {source: demo/en-train.jsonl}
    ru: {source: demo/ru-train.jsonl}
  test:
    en: {source: demo/en-test.jsonl}
    ru: {source: demo/ru-test.jsonl}
train:
  epochs: 4
  learning_rate: 1e-4
