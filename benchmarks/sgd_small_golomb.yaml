# GOLOMB at a size for a CPU. SGD is a folder with SGD's train/ and dev/.
extends: ../configs/sgd_golomb.json
variables:
  SGD: sgd
  ENCODER: distilbert/distilbert-base-uncased-distilled-squad
data:
  train: {sgd: {source: "{SGD}/train"}}
  holdout: 0
  test: {dev: {source: "{SGD}/dev", limit: 300}}
train:
  epochs: 1
  max_steps: 2000
  batch_size: 16
  accumulation: 1
  learning_rate: 1e-4
  head_learning_rate: 1e-3
