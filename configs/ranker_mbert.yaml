# Does this passage answer this question? M-BERT on pairs from SQuAD and SberQuAD.
variables:
  ENCODER: google-bert/bert-base-multilingual-cased
data:
  train:
    en: {class_name: qa_pairs_reader, source: "squad:train"}
    ru: {class_name: qa_pairs_reader, source: "sberquad:train", without: "sberquad:dev"}
  test:
    en: {class_name: qa_pairs_reader, source: "squad:dev", limit: 1500}
    ru: {class_name: qa_pairs_reader, source: "sberquad:dev", limit: 1500}
    uk: {class_name: qa_pairs_reader, source: "ukrainian:dev"}
chainer:
  in: [text]     # a question and a passage
  in_y: [label]
  pipe:
    - id: classifier
      class_name: classifier
      featurizer: {class_name: transformer, name: "{ENCODER}", new_letters: false}     # as published
      head: {class_name: class_head, pooling: first}
      calibrate: false
      in: [text]
      in_y: [label]
      out: [predicted, probabilities, logits]
  out: [predicted, probabilities]
train:
  epochs: 1
  batch_size: 16
  learning_rate: 3e-5
  head_learning_rate: 1e-3
  metrics:
    - {id: pair_f1, name: binary_f1, positive: relevant, inputs: [label, predicted]}
    - {name: accuracy, inputs: [label, predicted]}
  time_steps: [classifier]
