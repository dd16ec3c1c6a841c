# The tracker we recommend: one pass a frame. It has GOLOMB's data, metrics and five heads.
extends: sgd_golomb.json
variables:
  ENCODER: google-bert/bert-base-uncased
data:
  test:
    dev_text_only: {class_name: sgd_reader, source: "sgd:dev", system_actions: false}
chainer:
  pipe:
    - id: tracker
      class_name: one_pass_tracker
      encoder: {new_letters: null}
      history: null
      drop_actions: 0.5
      free_form_filler: {match: true}
      categorical_filler: {match: true}
      mention_gate: {class_name: mention_gate}
      carry_over: {class_name: carry_over}
train:
  epochs: 3
  batch_size: 16
  accumulation: 1
  learning_rate: 5e-5
  head_learning_rate: 1e-3
