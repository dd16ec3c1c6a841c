# TF-IDF of words and letters under a linear SVM. It trains in seconds: try it first.
data:
  train:
    table: {class_name: table_reader, source: "banking77:train"}
  holdout: 0
  test:
    table: {class_name: table_reader, source: "banking77:test"}
chainer:
  in: [text]
  in_y: [label]
  pipe:
    - {id: features, class_name: bag_of_words, fit_on: [text], in: [text], out: [features]}
    - {id: linear, class_name: linear_classifier, fit_on: [features, label],
       in: [features], out: [predicted, probabilities, logits]}
  out: [predicted]
train:
  metrics:
    - {name: accuracy, ignore_case: true, inputs: [label, predicted]}
    - {name: macro_f1, ignore_case: true, inputs: [label, predicted]}
    - {name: macro_precision, ignore_case: true, inputs: [label, predicted]}
    - {name: macro_recall, ignore_case: true, inputs: [label, predicted]}
    - {name: micro_f1, ignore_case: true, inputs: [label, predicted]}
