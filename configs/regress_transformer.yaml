# A number for a text or a pair, by a fine-tuned transformer. Pass --train FILE.
extends: regress_tfidf.yaml
variables:
  ENCODER: sentence-transformers/all-MiniLM-L6-v2
chainer:
  pipe:
    - {id: features, class_name: null}
    - {id: linear, class_name: null}
    - id: regressor
      class_name: regressor
      featurizer: {class_name: transformer, name: "{ENCODER}"}
      head: {class_name: regression_head, pooling: first}
      in: [text]
      in_y: [label]
      out: [predicted]
train:
  epochs: 4
  batch_size: 32
  learning_rate: 1e-4
  head_learning_rate: 1e-3
