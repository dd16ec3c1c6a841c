# A fine-tuned multilingual transformer, for a language that it knows.
extends: pos_small.yaml
variables:
  ENCODER: google-bert/bert-base-multilingual-cased
chainer:
  pipe:
    - id: tagger
      featurizer:
        class_name: transformer_words
        encoder: {class_name: transformer, name: "{ENCODER}"}
        over: null
        dropout: null
      head: {class_name: tag_head}
train:
  epochs: 5
  learning_rate: 5e-5
  weight_decay: 0.01
  head_learning_rate: 1e-3
