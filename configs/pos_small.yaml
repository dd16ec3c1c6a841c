# A BiLSTM and a CRF over affixes and letters. It has no pretrained part, and trains in a minute.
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
        dropout: 0.4
        over:
          class_name: concatenation
          dropout: 0.2
          parts:
            affixes: {class_name: word_features, dropout: 0.5}
            letters: {class_name: char_bilstm}
      head: {class_name: crf_head}
      in: [forms]
      in_y: [upos]
      out: [predicted_upos]
  out: [tokens, predicted_upos]
train:
  epochs: 25
  batch_size: 16
  learning_rate: 1e-2
  weight_decay: 0.3
  metrics:
    - {name: accuracy, inputs: [upos, predicted_upos]}
    - {name: weighted_f1, inputs: [upos, predicted_upos]}
    - {name: macro_f1, inputs: [upos, predicted_upos]}
