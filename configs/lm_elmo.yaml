# Two layers of word LSTMs in both directions over a character CNN, as features for pos_pretrained
# (Peters et al., 2018).
extends: lm_lstm.yaml
chainer:
  pipe:
    - {id: vocabulary, normaliser: {class_name: normaliser, lowercase: false}}
    - {id: model, direction: both, layers: 2, units: 192, dropout: 0.2, inputs: {class_name: char_cnn, size: 256}}
train:
  epochs: 4
