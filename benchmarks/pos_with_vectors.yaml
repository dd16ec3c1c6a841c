# pos_small with SVD vectors of the Komi corpus beside its own features. DATA is the data folder.
extends: ../configs/pos_small.yaml
variables: {DATA: data}
data:
  train:
    corpus: {class_name: text_reader, source: "{DATA}/corpora/kpv"}
chainer:
  pipe:
    - {id: corpus_tokenizer, ref: tokenizer, in: [text], out: [corpus_tokens]}
    - {id: vectors, class_name: svd, fit_on: [corpus_tokens]}
    - id: tagger
      featurizer: {over: {parts: {pretrained: {class_name: frozen_vectors, vectors: {ref: vectors}}}}}
