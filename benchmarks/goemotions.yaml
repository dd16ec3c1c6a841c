# Several emotions for a comment (Demszky et al., 2020). DATA holds the authors' TSV files.
extends: classify_transformer
variables:
  ENCODER: distilbert/distilroberta-base
  DATA: goemotions
data:
  train:
    table: {source: "{DATA}/train.tsv.gz", text_column: 1, label_column: 2,
            label_separator: ",", label_names: "{DATA}/labels.txt"}
  valid:
    table: {class_name: table_reader, source: "{DATA}/dev.tsv.gz", text_column: 1, label_column: 2}
  test:
    table: {source: "{DATA}/test.tsv.gz", text_column: 1, label_column: 2}
train:
  epochs: 2
  learning_rate: 6e-5
  head_learning_rate: 1e-3
