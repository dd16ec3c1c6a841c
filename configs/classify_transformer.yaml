# A fine-tuned transformer.
extends: classify_tfidf.yaml
variables:
  ENCODER: sentence-transformers/all-MiniLM-L6-v2
data:
  holdout: spare     # to calibrate the probabilities on
chainer:
  pipe:
    - {id: features, class_name: null}
    - {id: linear, class_name: null}
    - id: classifier
      class_name: classifier
      featurizer: {class_name: transformer, name: "{ENCODER}"}
      head: {class_name: class_head, pooling: first}
      in: [text]
      in_y: [label]
      out: [predicted, probabilities, logits]
train:
  epochs: 5
  batch_size: 32
  learning_rate: 1e-4
  head_learning_rate: 2e-3
