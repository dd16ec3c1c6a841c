# Joint training: entities, and the relations between them. No data comes with it: pass --train FILE.
extends: pos_small.yaml
data:
  train:
    treebank: null
    sentences: {class_name: relation_reader, source: relations.json}
  test: null
chainer:
  in_y: [ner, graph]
  pipe:
    - id: tagger
      class_name: multi_task
      head: null
      heads: [{class_name: crf_head}, {class_name: relation_head}]
      in_y: [ner, graph]
      out: [predicted_ner, pairs]
    - {id: relations, class_name: relation_decoder, in: [predicted_ner, pairs], out: [relations]}
  out: [tokens, predicted_ner, relations]
train:
  metrics:
    - {name: relation_f1, inputs: [graph, relations]}
    - {name: entity_f1, inputs: [ner, predicted_ner]}
