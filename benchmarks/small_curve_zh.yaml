# configs/sweeps/learning_curve_zh.yaml in small: 300 questions stand for all of DRCD.
config: small_curve.yaml
set:
  # DRCD's test split shares no context with its dev split, and stands in for its training set.
  data.train.zh: {class_name: squad_reader, source: "{DATA}/drcd/DRCD_test.json.gz", language: zh}
  data.test.zh: {class_name: squad_reader, source: "{DATA}/drcd/DRCD_dev.json.gz", language: zh, limit: 250}
grid:
  data.train.zh.limit: [30, 90, 300]
variants:
  1600 English alone: {data.train.zh: null}
  Chinese and 1600 English: {}
  Chinese alone: {data.train.en.fraction: 0, train.epochs: 2}
report:
  metrics: [answer_f1]
