# A number for a text or a pair, by ridge regression on TF-IDF. No data comes with it: pass --train FILE.
data:
  train:
    table: {class_name: table_reader, source: ratings.csv, label_type: number}
  holdout: 0
chainer:
  in: [text]
  in_y: [label]
  pipe:
    - {id: features, class_name: bag_of_words, fit_on: [text], in: [text], out: [features]}
    - {id: linear, class_name: linear_regressor, fit_on: [features, label],
       in: [features], out: [predicted]}
  out: [predicted]
train:
  metrics:
    - {name: spearman, inputs: [label, predicted]}
    - {name: pearson, inputs: [label, predicted]}
    - {name: rmse, inputs: [label, predicted]}
