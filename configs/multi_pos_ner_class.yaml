# Alternating training: three corpora, each with the labels of one task.
extends: pos_small.yaml
data:
  train:
    treebank: {source: "ud:English-EWT/train"}
    entities: {class_name: iob_reader, source: "uner:English-EWT/train"}
    table: {class_name: table_reader, source: "banking77:train", rename: {text: words}}
  test:
    treebank: {source: "ud:English-EWT/test"}
    entities: {class_name: iob_reader, source: "uner:English-EWT/test"}
    table: {class_name: table_reader, source: "banking77:test", rename: {text: words}}
chainer:
  in_y: [upos, ner, label]
  pipe:
    - id: tagger
      class_name: multi_task
      head: null
      heads: [{class_name: tag_head}, {class_name: crf_head}, {class_name: class_head, pooling: attention}]
      weights: [1, 1, 5]
      in_y: [upos, ner, label]
      out: [predicted_upos, predicted_ner, logits]
    - {id: label, class_name: likeliest_label, in: [logits], out: [predicted]}
  out: [tokens, predicted_upos, predicted_ner, predicted]
train:
  epochs: 10
  batch_size: 32
  sampling: 2     # a temperature; or uniform, or a share for each set
  metrics:
    - {id: pos_accuracy, name: accuracy, inputs: [upos, predicted_upos]}
    - {name: entity_f1, inputs: [ner, predicted_ner]}
    - {id: label_accuracy, name: accuracy, ignore_case: true, inputs: [label, predicted]}
