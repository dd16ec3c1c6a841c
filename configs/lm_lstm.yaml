# A forward LSTM over the words of lm_ngram's vocabulary.
extends: lm_ngram.yaml
chainer:
  pipe:
    - {id: model, class_name: lstm_lm, fit_on: null}
train:
  epochs: 8
  batch_size: 16
  learning_rate: 5e-3
  weight_decay: 0.1
  warmup: 0.02
