# Four of the teacher's layers, trained on the labels and on the teacher's logits.
extends: ranker_mbert.yaml
variables:
  TEACHER: ranker_mbert.yaml     # a config, or a run
chainer:
  pipe:
    - {id: teacher, config_path: "{TEACHER}", in: [text], out: [logits]}
    - id: classifier
      featurizer: {name: {ref: teacher}, layers: 4}
      head: {label_weight: 0.5}
      in_y: [label, logits]
train:
  epochs: 2
  learning_rate: 5e-5
