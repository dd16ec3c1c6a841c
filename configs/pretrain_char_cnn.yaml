# A character CNN that learns from raw text by skip-gram, as features for pos_pretrained.
data:
  train:
    corpus: {class_name: text_reader, source: "wikipedia:myvwiki"}
  holdout: 0
chainer:
  in: [text]
  pipe:
    - {id: vocabulary, class_name: text_vocabulary, fit_on: [text],
       normaliser: {class_name: normaliser, lowercase: false}}
    - {id: model, class_name: skip_gram, vocabulary: {ref: vocabulary},
       featurizer: {class_name: char_cnn, size: 256, dropout: 0.1}, in: [text], out: [vectors]}
  out: [vectors]
train:
  epochs: 8
  batch_size: 32
  learning_rate: 5e-3
  warmup: 0.02
