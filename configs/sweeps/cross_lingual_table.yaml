# The published table of cross-lingual QA (Konovalov et al., 2020), in both regimes. Its 19 rows
# take 17 trainings each: M-BERT on SQuAD is scored on all three languages.
config: ../squad_mbert_en_ru.json
set:
  data.train.zh: {class_name: squad_reader, source: "drcd:train", language: zh}
  data.test.zh: {class_name: squad_reader, source: "drcd:dev", language: zh}
  train.metrics:
    - {name: answer_f1, inputs: [answers, answer]}
    - {name: answer_em, inputs: [answers, answer]}
    - {name: squad_f1, inputs: [answers, answer], sets: [en, ru]}
    - {name: squad_em, inputs: [answers, answer], sets: [en, ru]}
variants:
  BERT on SQuAD:
    <<: &english {data.train.ru.fraction: 0, data.train.zh.fraction: 0,
                  data.test.ru.fraction: 0, data.test.zh.fraction: 0}
    ENCODER: google-bert/bert-base-cased
  M-BERT on SQuAD: {data.train.ru.fraction: 0, data.train.zh.fraction: 0}
  M-BERT en on SQuAD:
    <<: *english
    ENCODER: &filtered
      class_name: filtered_encoder
      name: google-bert/bert-base-multilingual-cased
      corpora: ["squad:train"]

  RuBERT on SberQuAD:
    <<: &russian {data.train.en.fraction: 0, data.train.zh.fraction: 0,
                  data.test.en.fraction: 0, data.test.zh.fraction: 0}
    ENCODER: DeepPavlov/rubert-base-cased
  M-BERT ru on SberQuAD:
    <<: *russian
    ENCODER: {<<: *filtered, corpora: ["sberquad:train"]}
  M-BERT en-ru on SQuAD:
    <<: *russian
    data.train.en.fraction: 1
    data.train.ru.fraction: 0
    ENCODER: &en_ru {<<: *filtered, corpora: ["squad:train", "sberquad:train"]}
  M-BERT on SberQuAD: *russian
  M-BERT en-ru on SberQuAD: {<<: *russian, ENCODER: *en_ru}
  M-BERT on SQuAD + SberQuAD: {<<: *russian, data.train.en.fraction: 1}
  M-BERT en-ru on SQuAD + SberQuAD: {<<: *russian, data.train.en.fraction: 1, ENCODER: *en_ru}

  Chinese BERT on DRCD:
    <<: &chinese {data.train.en.fraction: 0, data.train.ru.fraction: 0,
                  data.test.en.fraction: 0, data.test.ru.fraction: 0}
    ENCODER: google-bert/bert-base-chinese
  M-BERT zh on DRCD:
    <<: *chinese
    ENCODER: {<<: *filtered, corpora: ["drcd:train"]}
  M-BERT en-zh on SQuAD:
    <<: *chinese
    data.train.en.fraction: 1
    data.train.zh.fraction: 0
    ENCODER: &en_zh {<<: *filtered, corpora: ["squad:train", "drcd:train"]}
  M-BERT on DRCD: *chinese
  M-BERT en-zh on DRCD: {<<: *chinese, ENCODER: *en_zh}
  M-BERT on SQuAD + DRCD: {<<: *chinese, data.train.en.fraction: 1}
  M-BERT en-zh on SQuAD + DRCD: {<<: *chinese, data.train.en.fraction: 1, ENCODER: *en_zh}
grid:
  regime:
    fixed: {}
    early stop: {train.patience: 10, train.validate_every: 500}
report:
  rows: [set, variant]
  columns: [regime]
  metrics: [answer_f1, answer_em]
