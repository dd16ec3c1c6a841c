# The one-pass tracker at a size for a CPU. SGD is a folder with SGD's train/ and dev/.
extends: ../configs/sgd_tracker.yaml
variables:
  SGD: sgd
  ENCODER: distilbert/distilbert-base-uncased-distilled-squad
data:
  train: {sgd: {source: "{SGD}/train"}}
  holdout: 0.003
  test:
    dev: {source: "{SGD}/dev", limit: 300}
    dev_text_only: {source: "{SGD}/dev", limit: 300}
train:
  epochs: 1
  max_steps: 1800
  batch_size: 8
  learning_rate: 1e-4
