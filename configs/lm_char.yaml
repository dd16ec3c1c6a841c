# A forward LSTM over characters.
extends: lm_lstm.yaml
chainer:
  pipe:
    - {id: vocabulary, unit: character, normaliser: {class_name: normaliser, lowercase: false}}
    - {id: model, units: 384, dropout: 0.1, max_length: 128}
train:
  epochs: 3
