# Ready-made vectors: nearest words and word-list scores, with nothing to train.
extends: vectors.yaml
variables:
  VECTORS: vectors.txt
data:
  train: null
chainer:
  pipe:
    - {id: tokenizer, class_name: null}
    - {id: vectors, class_name: vector_file, path: "{VECTORS}", fit_on: null}
