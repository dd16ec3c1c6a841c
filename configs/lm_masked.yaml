# Adapts an encoder to a language or a domain. The run is an ENCODER for any other config.
extends: lm_gpt2.yaml
variables:
  ENCODER: google-bert/bert-base-multilingual-cased
chainer:
  pipe:
    - id: model
      class_name: masked_lm
      new_letters: true
      normaliser: {class_name: normaliser, lowercase: false}     # as the taggers have it
    - {id: next, class_name: null}
  out: [log_probability]
train:
  epochs: 3
  batch_size: 16
  learning_rate: 1e-4
