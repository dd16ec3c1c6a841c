# An LSTM tagger on frozen word vectors, as a test of the vectors (Konovalov and Tumunbayarova, 2018).
variables:
  METHOD: svd
data:
  train:
    corpus: {class_name: text_reader, source: "wikipedia:myvwiki"}
    treebank: {class_name: conllu_reader, source: "ud:Erzya-JR/train"}
  holdout: 0
  test:
    treebank: {class_name: conllu_reader, source: "ud:Erzya-JR/test"}
defaults_for:
  data.train.corpus.source:
    source: "ud:Erzya-JR"
    otherwise: Name raw text in your treebank's language with --train corpus=TEXTS.
chainer:
  in: [words]
  in_y: [upos]
  pipe:
    - {id: tokenizer, class_name: word_tokenizer, in: [words], out: [tokens]}
    - {id: corpus_tokenizer, ref: tokenizer, in: [text], out: [corpus_tokens]}
    - {id: vectors, class_name: "{METHOD}", fit_on: [corpus_tokens]}
    - id: tagger
      class_name: tagger
      featurizer:
        class_name: lstm
        units: 128
        over: {class_name: frozen_vectors, vectors: {ref: vectors}}
      head: {class_name: tag_head}
      in: [tokens]
      in_y: [upos]
      out: [predicted_upos]
  out: [tokens, predicted_upos]
train:
  epochs: 15
  batch_size: 32
  learning_rate: 1e-2
  metrics:
    - {name: accuracy, inputs: [upos, predicted_upos]}
    - {name: weighted_f1, inputs: [upos, predicted_upos]}
    - {name: macro_f1, inputs: [upos, predicted_upos]}
