# configs/sweeps/learning_curve_ru.yaml in small: 800 questions stand for all of SberQuAD.
config: small_curve.yaml
set:
  data.train.ru: {class_name: squad_reader, source: "{DATA}/sberquad/standin-train.json.gz", language: ru}
  data.test.ru: {class_name: squad_reader, source: "{DATA}/sberquad/standin-dev.json.gz", language: ru, limit: 500}
grid:
  data.train.ru.limit: [80, 240, 800]
variants:
  1600 English alone: {data.train.ru: null}
  Russian and 1600 English: {}
  Russian alone: {data.train.en.fraction: 0, train.epochs: 2}
report:
  metrics: [answer_f1]
