# Character LSTMs in both directions, as features for pos_pretrained (Akbik et al., 2018).
extends: lm_char.yaml
chainer:
  pipe:
    - {id: vocabulary, spaced: true}
    - {id: model, direction: both}
