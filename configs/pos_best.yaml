# The tagger we recommend. It needs nothing but a treebank.
data:
  train:
    treebank: {class_name: conllu_reader, source: "ud:Erzya-JR/train"}
  holdout: 0
  test:
    treebank: {class_name: conllu_reader, source: "ud:Erzya-JR/test"}
chainer:
  in: [words]
  in_y: [upos]
  pipe:
    - {id: tokenizer, class_name: word_tokenizer, in: [words], out: [tokens]}
    - {id: normaliser, class_name: normaliser, lowercase: false, in: [tokens], out: [forms]}
    - id: tagger
      class_name: tagger
      featurizer:
        class_name: lstm
        keep_input: true
        over:
          class_name: concatenation
          parts:
            affixes: {class_name: word_features}
            letters: {class_name: char_bilstm}
      head: {class_name: crf_head}
      in: [forms]
      in_y: [upos]
      out: [predicted_upos]
  out: [tokens, predicted_upos]
train:
  epochs: 30
  batch_size: 16
  learning_rate: 5e-3
  metrics:
    - {name: accuracy, inputs: [upos, predicted_upos]}
    - {name: weighted_f1, inputs: [upos, predicted_upos]}
    - {name: macro_f1, inputs: [upos, predicted_upos]}
