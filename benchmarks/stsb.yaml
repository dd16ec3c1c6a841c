# How alike two sentences are, from 0 to 5 (Cer et al., 2017). DATA holds stsb_multi_mt's CSV files.
extends: regress_transformer
variables:
  ENCODER: FacebookAI/roberta-base
  DATA: stsb
data:
  train:
    table: &columns {source: "{DATA}/stsb-en-train.csv.gz", class_name: table_reader,
                     text_column: 1, second_text_column: 2, label_column: 3, label_type: number}
  valid:
    en: {<<: *columns, source: "{DATA}/stsb-en-dev.csv.gz"}
  test:
    en: {<<: *columns, source: "{DATA}/stsb-en-test.csv.gz"}
    ru: {<<: *columns, source: "{DATA}/stsb-ru-test.csv.gz", fraction: 0}
  holdout: null
train:
  epochs: 1
  batch_size: 16
  learning_rate: 5e-5
