# Joint training: parts of speech and trees from one pass.
extends: parser.yaml
chainer:
  in_y: [upos, arcs]
  pipe:
    - id: tagger
      class_name: multi_task
      head: null
      heads: [{class_name: tag_head}, {class_name: biaffine_head}]
      in_y: [upos, arcs]
      out: [predicted_upos, predicted_arcs]
  out: [tokens, predicted_upos, predicted_arcs]
train:
  metrics:
    - {name: las, inputs: [arcs, predicted_arcs]}
    - {name: uas, inputs: [arcs, predicted_arcs]}
    - {name: accuracy, inputs: [upos, predicted_upos]}
