# A biaffine dependency parser on pos_small's features.
extends: pos_small.yaml
chainer:
  in_y: [arcs]
  pipe:
    - id: tagger
      featurizer: {layers: 2}
      head: {class_name: biaffine_head}
      in_y: [arcs]
      out: [predicted_arcs]
  out: [tokens, predicted_arcs]
train:
  epochs: 40
  learning_rate: 5e-3
  metrics:
    - {name: las, inputs: [arcs, predicted_arcs]}
    - {name: uas, inputs: [arcs, predicted_arcs]}
