# How much Chinese data does a reader need, with and without English? (Konovalov et al., 2020)
config: ../squad_mbert_en_zh.json
set:
  train.patience: 10
  train.validate_every: 500
  data.test.en.fraction: 0
grid:
  data.train.zh.fraction: [0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75]
variants:
  share of DRCD: {data.train.en.fraction: 0}
  share of DRCD + SQuAD: {train.select_on: [zh]}
  # These two fix the share, so each is one trial and a flat line.
  SQuAD alone: {data.train.zh.fraction: 0}
  all of DRCD: {data.train.en.fraction: 0, data.train.zh.fraction: 1}
report:
  metrics: [answer_f1]
