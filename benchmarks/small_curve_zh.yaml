# configs/sweeps/learning_curve_zh.yaml at about 1/55 of its size: 480 questions stand for all of DRCD.
config: small_curve.yaml
set:
  # DRCD's test split shares no context with its dev split, and stands in for its training set.
  data.train.zh: {class_name: squad_reader, source: "{DATA}/drcd/DRCD_test.json.gz", language: zh}
  data.test.zh: {class_name: squad_reader, source: "{DATA}/drcd/DRCD_dev.json.gz", language: zh, limit: 400}
grid:
  data.train.zh.limit: [48, 144, 480]
variants:
  English alone: {data.train.zh: null}
  Chinese with English: {}
  Chinese alone: {data.train.en.fraction: 0, train.epochs: 2}
report:
  metrics: [answer_f1]
