# Named entities with pos_small's network. It needs nothing but tagged sentences.
extends: pos_small.yaml
data:
  train:
    treebank: null
    entities: {class_name: iob_reader, source: "uner:English-EWT/train"}
  test:
    treebank: null
    entities: {class_name: iob_reader, source: "uner:English-EWT/test"}
chainer:
  in_y: [ner]
  pipe:
    - {id: tagger, in_y: [ner], out: [predicted_ner]}
  out: [tokens, predicted_ner]
train:
  metrics:
    - {name: entity_f1, inputs: [ner, predicted_ner]}
