# Named entities with no training. ENCODER is any checkpoint with a token classification head.
extends: ner.yaml
variables:
  ENCODER: dslim/bert-base-NER
data:
  train: null
  holdout: null
chainer:
  pipe:
    - {id: tokenizer, split_words: false}     # as in CoNLL-2003
    - {id: tagger, class_name: ready_tagger, encoder: "{ENCODER}", featurizer: null, head: null}
