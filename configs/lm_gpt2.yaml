# Fine-tunes a causal transformer. With --set data.train=null it scores and completes as it is.
extends: lm_ngram.yaml
variables:
  ENCODER: distilbert/distilgpt2
chainer:
  pipe:
    - {id: vocabulary, class_name: null}
    - {id: model, class_name: causal_lm, encoder: "{ENCODER}", vocabulary: null, fit_on: null}
train:
  epochs: 1
  learning_rate: 5e-5
