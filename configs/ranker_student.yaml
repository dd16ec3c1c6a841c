# The teacher's lowest four blocks, trained on the labels and on the teacher's logits.
extends: ranker_mbert.yaml
variables:
  TEACHER: ranker_mbert.yaml     # a config, or a run
chainer:
  pipe:
    - {id: teacher, config_path: "{TEACHER}", in: [text], out: [logits]}
    - id: classifier
      featurizer: {name: {ref: teacher}, up_to_layer: 4}
      # So low in the encoder, the first token does not yet sum up the pair.
      head: {pooling: attention, label_weight: 0.5}
      in_y: [label, logits]
train:
  epochs: 2
  learning_rate: 7e-5
